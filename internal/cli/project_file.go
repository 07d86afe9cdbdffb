package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"fptload/internal/base/plain"
	"fptload/internal/cli/project"
)

// withoutProject are the commands that never read the project file. A fake often runs in its folder, as the agent.
var withoutProject = []string{"fake", "help", "completion"}

type projectKey struct{}

// projectOf is the file that a command has applied, or nil.
func projectOf(cmd *cobra.Command) *project.File {
	file, _ := cmd.Context().Value(projectKey{}).(*project.File)
	return file
}

// addProjectFile makes the commands under root take their flags from the project file.
func addProjectFile(root *cobra.Command) {
	commands := project.Commands{}
	for _, cmd := range root.Commands() {
		if slices.Contains(withoutProject, cmd.Name()) {
			continue
		}
		cmd.Flags().String("config", "", "the project `file` (default: "+project.Name+", if there is one)")
		commands[cmd.Name()] = cmd.Flags()
		cmd.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
			if err := applyK6Variables(cmd, args); err != nil { // they outrank the project file
				return &exitError{exitUsage, err}
			}
			if err := applyProjectFile(cmd, args, commands); err != nil {
				return &exitError{exitUsage, err}
			}
			return nil
		}
	}
}

func applyProjectFile(cmd *cobra.Command, args []string, commands project.Commands) (err error) {
	flags := cmd.Flags()
	path, _ := flags.GetString("config")
	_, statErr := os.Stat(path)
	missing := errors.Is(statErr, os.ErrNotExist)
	switch {
	case !flags.Changed("config"):
		path, err = project.Find()
	case path == "":
		err = errors.New("--config is empty (is a variable not set?)")
	case cmd.Name() == "init" && missing:
		return nil // init will write it
	}
	if err != nil || path == "" {
		return err
	}

	file, err := project.Read(path, commands)
	if err != nil {
		return err
	}
	_, hasURL := os.LookupEnv(urlVariable)
	isInit := cmd.Name() == "init"
	err = file.Apply(project.Use{
		Command: cmd.Name(), Flags: flags, HasScript: len(args) > 0, KeepTarget: isInit,
		HasURL: hasURL && !isInit && !anyChanged(cmd, "agent-cmd", "agent-image"),
	})
	if err == nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "using   %s\n", plain.Line(path))
		cmd.SetContext(context.WithValue(cmd.Context(), projectKey{}, file))
	}
	return err
}
