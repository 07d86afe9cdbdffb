package stack

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/moby/moby/client"
)

// OwnImage is the default name of the image that holds fptload.
const OwnImage = "fptload:local"

const (
	binaryLabel = "fptload.binary"
	ownUser     = 65532
	dataFolder  = "/data"
)

func (d *Docker) imageOfSelf(ctx context.Context) (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	return d.BuildImage(ctx, path, OwnImage)
}

// BuildImage makes an image from scratch that holds nothing but the binary at path, unless
// name already is one. It returns the image's id, which a later build cannot take over.
func (d *Docker) BuildImage(ctx context.Context, path, name string) (id string, err error) {
	binary, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	if err := checkStatic(path, binary); err != nil {
		return "", err
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(binary))
	old, err := d.inspect(ctx, name)
	if err == nil && old.Config.Labels[binaryLabel] == sum {
		return old.ID, nil
	}
	if err := d.importImage(ctx, binary, name, sum); err != nil {
		return "", fmt.Errorf("the image %s could not be made: %w", name, err)
	}
	made, err := d.inspect(ctx, name)
	if err != nil || made.Config.Labels[binaryLabel] != sum {
		return "", fmt.Errorf("the image %s could not be made: Docker did not take it; is its disk full?", name)
	}
	return made.ID, nil
}

func checkStatic(path string, binary []byte) error {
	file, err := elf.NewFile(bytes.NewReader(binary))
	if err != nil {
		return fmt.Errorf("%s is not a Linux program, so no image can be made of it; `make images`, or "+
			"`fptload fake image --binary FILE` with a Linux release, makes one to name with --image %s",
			path, OwnImage)
	}
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return fmt.Errorf("%s is linked dynamically, so no image can be made of it; "+
			"install it with `CGO_ENABLED=0 go install ./cmd/fptload`", path)
	}
	return nil
}

// architectureOf names a Linux binary's processor as Docker does. It is empty for an unusual one.
func architectureOf(binary []byte) string {
	file, err := elf.NewFile(bytes.NewReader(binary))
	if err != nil {
		return ""
	}
	return map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}[file.Machine]
}

func (d *Docker) importImage(ctx context.Context, binary []byte, name, sum string) error {
	var root bytes.Buffer
	files := tar.NewWriter(&root) // a Buffer cannot fail, and the headers are fixed
	_ = files.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "." + dataFolder, Mode: 0o777, Uid: ownUser})
	_ = files.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "./tmp", Mode: 0o1777})
	_ = files.WriteHeader(&tar.Header{Name: "./fptload", Mode: 0o755, Size: int64(len(binary))})
	_, _ = files.Write(binary)
	_ = files.Close()

	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	source := client.ImageImportSource{Source: &root, SourceName: "-"}
	changes := []string{
		`ENTRYPOINT ["/fptload"]`,
		fmt.Sprint("USER ", ownUser),
		"WORKDIR " + dataFolder,
		"LABEL " + binaryLabel + "=" + sum,
	}
	options := client.ImageImportOptions{Changes: changes}
	if architecture := architectureOf(binary); architecture != "" {
		// Docker would give the image its own architecture, whatever the binary was built for.
		options.Platform.OS = "linux"
		options.Platform.Architecture = architecture
	}
	progress, err := d.api.ImageImport(ctx, source, name, options)
	if err != nil {
		return err
	}
	defer progress.Close()
	_, err = io.Copy(io.Discard, progress)
	return err
}
