package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"phased/daemon"
	"phased/internal/output"
	"phased/internal/profile/history"
)

// historyFlags choose a target in the daemon's history, in place of a file.
type historyFlags struct{ target, config, stateDir string }

func (f *historyFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.target, "target", "", "read the daemon's history of the target with this `name`")
	flags.StringVarP(&f.config, "config", "c", defaultConfig(), "history: the daemon's configuration `file`")
	flags.StringVar(&f.stateDir, "state-dir", "", "history: the daemon's state `folder`, in place of the configuration's")
}

// findStateDir finds the state folder as the daemon does.
func (f *historyFlags) findStateDir() (string, error) {
	if dir := cmp.Or(f.stateDir, os.Getenv("PHASED_STATE_DIR")); dir != "" {
		return dir, nil
	}
	config, err := daemon.Load(f.config, new(pflag.FlagSet))
	switch {
	case errors.Is(err, fs.ErrNotExist) && f.config == daemon.DefaultConfig:
		return daemon.DefaultStateDir, nil
	case err != nil:
		return "", err
	case config.StateDir == "":
		return "", fmt.Errorf("%s has no state_dir, so the daemon keeps no history: give it one, and history: 500MB", f.config)
	}
	return config.StateDir, nil
}

// selectHistory finds the part of the history that the flags ask for.
func (f *inputFlags) selectHistory() error {
	if err := refuseBlank(f.cmd, "target", "config", "state-dir"); err != nil {
		return err
	}
	if f.cmd.Flags().Changed("input") {
		return misusef("--input is for a file: leave it out")
	}
	dir, err := f.history.findStateDir()
	if err != nil {
		return err
	}
	if f.History, err = history.Select(dir, history.Query{Target: f.history.target, PID: f.PID, Range: f.Range}, warn); err != nil {
		return err
	}
	output.Claim("the history that is being read", f.History.Files()...)
	return nil
}
