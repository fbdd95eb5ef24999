package main

import (
	"strconv"

	"github.com/prometheus/procfs"
	"github.com/spf13/cobra"

	"phased/collector"
	"phased/internal/printable"
)

// selectorFlags pick running processes.
type selectorFlags struct {
	pid int
}

func (f *selectorFlags) register(cmd *cobra.Command) {
	cmd.Flags().IntVarP(&f.pid, "pid", "p", 0, "the process to watch")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("pid", completePID))
}

func completePID(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var pids []cobra.Completion
	all, _ := procfs.AllProcs()
	for _, proc := range all {
		if stat, err := proc.Stat(); err == nil && stat.VSize > 0 {
			pids = append(pids, cobra.CompletionWithDesc(strconv.Itoa(proc.PID), printable.Text(stat.Comm)))
		}
	}
	return pids, cobra.ShellCompDirectiveNoFileComp
}

func (f *selectorFlags) given() bool { return f.pid != 0 }

func (f *selectorFlags) noArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return misusef("unexpected argument %q: give one process with -p PID, or start a command with `phased run -- CMD`", args[0])
	}
	return nil
}

func (f *selectorFlags) choose(spec *collector.Spec) error {
	if f.pid <= 0 {
		return misusef("which process? Give its pid with -p PID")
	}
	spec.PIDs = []int{f.pid}
	return nil
}
