package process

import "golang.org/x/sys/unix"

// adoptOrphans makes this process the parent of each descendant whose own parent ends.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// ownProgram is this program, even if its file has been replaced since it started.
func ownProgram() (string, error) { return "/proc/self/exe", nil }
