package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"phased/internal/analysis/diff"
	"phased/internal/output"
	"phased/internal/ui/report"
)

const html output.Format = "html"

func newDiff() *cobra.Command {
	var (
		flags  analysisFlags
		result resultFlags
	)
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Say where one run of a program took longer than another",
		Long: `Diff matches the phases of two profiles of one program, which may come from different builds
and hosts. It says which grew, shrank, came or went from A to B, by how many seconds, and which
frames or waits account for it. It also says what is within noise.`,
		Example: `  phased record -o before.trace -- ./job-1.4
  phased record -o after.trace -- ./job-1.5
  phased diff before.trace after.trace
  phased diff before.trace after.trace --format html -o diff.html`,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return misusef("give two files, the earlier first; to compare two phases of one, use `phased explain FILE --diff 1 3`")
			}
			if args[0] == "-" && args[1] == "-" {
				return misusef("standard input holds one profile: give the other as a file")
			}
			if result.Format == html && result.File == "" && output.IsTerminal(os.Stdout) {
				return misusef("where should the page go? Give a file with -o page.html")
			}
			var profiles [2]diff.Profile
			for i, path := range args {
				a, err := flags.open(path)
				if err != nil {
					return err
				}
				defer a.Close()
				profiles[i].File = path
				if profiles[i].Digest, err = a.StacksAndWaits(); err != nil {
					return err
				}
			}
			difference, err := diff.Profiles(profiles[0], profiles[1])
			if err != nil {
				return err
			}
			if result.Format == html {
				return output.WriteResult(result.File, func(w io.Writer) error { return report.WriteDiff(w, difference, profiles) })
			}
			return result.print(difference)
		},
	}
	flags.register(cmd)
	result.register(cmd, html)
	return cmd
}
