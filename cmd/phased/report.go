package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"phased/internal/analysis/study"
	"phased/internal/output"
	"phased/internal/ui/report"
	"phased/word/profile"
)

func newReport() *cobra.Command {
	var (
		a    analysis
		grid gridFlags
		path string
	)
	cmd := &cobra.Command{
		Use:   "report FILE -o page.html",
		Short: "Show a profile's phases on one web page",
		Long: `Report writes one page, which needs no network: the timeline of phases, what each runs, and the
paper's study of the profile.`,
		Example: "  phased report redis.trace -o redis.html",
		Args:    oneFile,
		RunE: func(_ *cobra.Command, args []string) error {
			if path == "" {
				return misusef("where should the page go? Give a file with -o page.html")
			}
			if err := grid.Validate(); err != nil {
				return misuse{err}
			}
			if err := a.open(args[0]); err != nil {
				return err
			}
			defer a.close()
			return output.WriteResult(path, func(w io.Writer) error { return writeReport(w, &a, &grid) })
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "write the page to this `file`")
	a.register(cmd)
	grid.register(cmd)
	return cmd
}

func writeReport(w io.Writer, a *analysis, grid *gridFlags) error {
	bins := report.NewBins(a.timeline)
	sinks := []profile.Sink{bins}
	sweep, tooShort := grid.sweeper(a.profile)
	if tooShort != nil {
		warn(fmt.Errorf("the page has no study: %w", tooShort))
	} else {
		sinks = append(sinks, sweep)
	}
	x, err := a.digest(true, sinks...)
	if err != nil {
		return err
	}
	var results *study.Study
	if tooShort == nil {
		results = sweep.Study()
	}
	return report.Write(w, x, bins, results)
}
