// Phased tells you when a running program changes what it is doing.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"phased/daemon"
	"phased/event"
	"phased/internal/output"
	"phased/internal/proc/launch"
	"phased/internal/session"
)

// version is set by the linker in a release.
var version string

func main() {
	status := execute(os.Args[1:])
	output.Stderr().Flush()
	os.Exit(status)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "phased",
		Short: "Tell when a running program changes what it is doing",
		Long: `phased samples the branches of running programs and reports their phases: when one
begins, what it runs, whether it has been seen before and what comes next.`,
		Example: `  sudo phased attach -p "$(pidof redis-server)"
  phased run -- make -j8`,
		Version:       describeVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newAttach(), newRun(), newWait(), newRecord(), newReplay(), newSweep(), newReport(), newExplain(), newDiff(), newExport(), newDaemon(), newWatch(), newStatus(), newTop(), newDoctor())
	return root
}

func describeVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" && info.Main.Version != "" {
		return info.Main.Version
	}
	return "devel"
}

// misuse is an error in the command line.
type misuse struct{ error }

func misusef(format string, args ...any) error { return misuse{fmt.Errorf(format, args...)} }

// commandEnded is the wait status of a command that phased ran. Phased ends in the same way.
type commandEnded syscall.WaitStatus

func (e commandEnded) Error() string { return exitStatus(launch.Status(syscall.WaitStatus(e))).Error() }

// exitStatus is a failure that has been reported already.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// execute runs a command line, and returns the exit status.
func execute(args []string) int {
	root := newRoot()
	root.SetArgs(args)
	// Cobra's own errors, which come before a command starts, are all about the command line.
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	command, err := root.ExecuteC()

	var passed exitStatus
	var end commandEnded
	var unrunnable launch.Error
	switch {
	case err == nil:
		return 0
	case errors.As(err, &end):
		output.Stderr().Flush()
		launch.Exit(syscall.WaitStatus(end))
	case errors.As(err, &passed):
		return int(passed)
	case !started || errors.As(err, new(misuse)) || errors.Is(err, session.ErrTerminal):
		warn(fmt.Errorf("%s (see `%s --help`)", oneLine(err), command.CommandPath()))
		return 2
	}
	warn(err)
	if errors.As(err, &unrunnable) {
		return unrunnable.Status
	}
	return 1
}

// oneLine puts an error on one line. Joined errors and cobra's suggestions have several.
func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

func warn(err error) {
	each := daemon.Faults{err}
	errors.As(err, &each)
	for _, err := range each {
		output.Stderr().Print("phased: " + event.Printable(oneLine(err)))
	}
}
