package input

import (
	"os"
	"slices"
	"sync"
)

// used holds every file that ReadBytes has opened, so that no output can take the place of an input.
var used struct {
	sync.Mutex
	files []os.FileInfo
}

func noteUsed(file os.FileInfo) {
	used.Lock()
	defer used.Unlock()
	if file.Mode().IsRegular() && !isUsed(file) {
		used.files = append(used.files, file)
	}
}

func isUsed(file os.FileInfo) bool {
	return slices.ContainsFunc(used.files, func(other os.FileInfo) bool { return os.SameFile(file, other) })
}

// WasRead reports whether this process has read the file at path, under any name.
func WasRead(path string) bool {
	used.Lock()
	defer used.Unlock()
	file, err := os.Stat(path)
	return err == nil && isUsed(file)
}
