package main

import (
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"phased/event"
	"phased/internal/proc"
	"phased/internal/proc/discover"
)

// selectorFlags pick running processes.
type selectorFlags struct {
	discover.Selector
	cmd *cobra.Command
}

var selectorFlagNames = []string{"pid", "name", "exe", "cgroup", "unit"}

func (f *selectorFlags) register(cmd *cobra.Command) {
	f.cmd = cmd
	flags := cmd.Flags()
	flags.IntVarP(&f.PID, "pid", "p", 0, "the process to watch")
	flags.StringVar(&f.Name, "name", "", "watch the processes whose names match this `glob`")
	flags.StringVar(&f.Exe, "exe", "", "watch the processes that run the program at this `path`")
	flags.StringVar(&f.Cgroup, "cgroup", "", "watch the cgroup at this `path`")
	flags.StringVar(&f.Unit, "unit", "", "watch this systemd `unit`")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("pid", completePID))
}

func completePID(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var pids []cobra.Completion
	for _, pid := range proc.All() {
		if stat, err := proc.Stat(pid); err == nil && stat.VSize > 0 {
			pids = append(pids, cobra.CompletionWithDesc(strconv.Itoa(pid), event.Printable(stat.Comm)))
		}
	}
	return pids, cobra.ShellCompDirectiveNoFileComp
}

func (f *selectorFlags) given() bool {
	return slices.ContainsFunc(selectorFlagNames, f.cmd.Flags().Changed)
}

func noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return misusef("unexpected argument %q: give one process with -p PID, or start a command with `phased run -- CMD`", args[0])
	}
	return nil
}

func (f *selectorFlags) check() error {
	if !f.given() {
		return misusef("which process? Give its pid with -p PID, or use --name, --exe, --cgroup or --unit")
	}
	if err := refuseBlank(f.cmd, selectorFlagNames...); err != nil {
		return err
	}
	if f.cmd.Flags().Changed("pid") && f.PID == 0 {
		return misusef("--pid: a pid is positive")
	}
	if flag, err := f.Validate(); err != nil {
		return misusef("--%s: %w", flag, err)
	}
	f.Suspect(warnOfFlag)
	return nil
}
