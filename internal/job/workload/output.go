package workload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/run/folder"
)

// readerPatience is how long the reader of a pipe may take to come, or to read on.
const readerPatience = 10 * time.Second

// output is a file or a pipe that the user named. No reader can hang a write to it.
type output struct{ *os.File }

// openOutput empties the file at path. It returns nil if there is no path.
func openOutput(ctx context.Context, path string) (*output, error) {
	if path == "" {
		return nil, nil
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return openPipe(ctx, path)
	}

	if err := folder.CheckOutput(path); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	return &output{file}, err
}

// openPipe opens for writing only. If we could read too, the pipe would never tell that its reader has left.
func openPipe(ctx context.Context, path string) (*output, error) {
	for until := time.Now().Add(readerPatience); ; {
		file, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if !errors.Is(err, syscall.ENXIO) {
			return &output{file}, err
		}
		if time.Now().After(until) || !clock.Sleep(ctx.Done(), 20*time.Millisecond) {
			return nil, fmt.Errorf("%s is a pipe that nobody reads; start its reader first", path)
		}
	}
}

func (o *output) Write(data []byte) (int, error) {
	_ = o.SetWriteDeadline(time.Now().Add(readerPatience)) // a plain file takes none, and needs none
	return o.File.Write(data)
}
