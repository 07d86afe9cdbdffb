//go:build unix && !linux

package process

import "os"

// adoptOrphans does nothing, since only Linux can. An orphan is then known only by its process group.
func adoptOrphans() {}

func ownProgram() (string, error) { return os.Executable() }
