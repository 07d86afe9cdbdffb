package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"fptload/internal/base/input"
)

const (
	exitPass        = 0
	exitOwnFailure  = 1
	exitUsage       = 2
	exitUnknown     = 98
	exitFail        = 99
	exitInterrupted = 130
)

// exitError ends a command with a status, and with a message when err is set.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// usage marks err, if there is one, as bad usage or input. Any unmarked error
// that a command returns is our own failure.
func usage(err error) error { return input.Bad(err) }

// exit ends a command that has already printed its result.
func exit(status int) error {
	if status == exitPass {
		return nil
	}
	return &exitError{status: status}
}

// markOwnFailures gives every error from a command's body a status, which
// leaves only cobra's complaints about flags and arguments without one.
func markOwnFailures(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		markOwnFailures(sub)
	}
	run := cmd.RunE
	if run == nil {
		return
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := run(cmd, args)
		if _, marked := errors.AsType[*exitError](err); marked || err == nil {
			return err
		}
		if _, bad := errors.AsType[input.Mistake](err); bad {
			return &exitError{exitUsage, projectOf(cmd).Locate(err)}
		}
		if cmd.Context().Err() != nil {
			return &exitError{exitInterrupted, errors.New("interrupted")}
		}
		return &exitError{exitOwnFailure, err}
	}
}

func statusOf(cmd *cobra.Command, err error) (status int, message string) {
	if err == nil {
		return exitPass, ""
	}
	if marked, ok := errors.AsType[*exitError](err); ok {
		return marked.status, err.Error()
	}
	return exitUsage, fmt.Sprintf("%v\nSee `%s --help`.", err, cmd.CommandPath())
}
