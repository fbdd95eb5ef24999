package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"phased/event"
	"phased/internal/printable"
)

func newRecord() *cobra.Command {
	s := new(session)
	var selector selectorFlags
	cmd := &cobra.Command{
		Use:   "record -o FILE (-p PID | -- COMMAND [ARG...])",
		Short: "Save a trace of a process or a command",
		Long:  `Record saves a trace for replay. It is written as it goes, and only its owner can read it.`,
		Example: `  sudo phased record -o redis.trace -p "$(pidof redis-server)" --duration 1m
  phased record -o build.trace -- make`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case s.recording.path == "":
				return misusef("where should the trace go? Give a file with -o FILE")
			case selector.given() == (len(args) > 0):
				return misusef("give either a process with -p PID, or a command after --")
			}
			if err := s.prepare(cmd); err != nil {
				return err
			}
			s.observe = s.recording.report
			if len(args) > 0 {
				return s.launch(args)
			}
			return s.attach(&selector)
		},
	}
	cmd.Flags().SetInterspersed(false)
	selector.register(cmd)
	s.register(cmd)
	s.recording.register(cmd, "output", "o")
	return cmd
}

// report says what was saved, at the end.
func (f *recordingFlags) report(e *event.Event) {
	if e.Kind == event.Detach {
		fmt.Fprintf(os.Stderr, "phased: recorded %d words in %d samples to %s\n", e.Words, e.Samples, printable.Text(f.path))
	}
}
