package main

import (
	"io"

	"github.com/spf13/cobra"

	"phased/internal/output"
	"phased/internal/ui/report"
)

func newReport() *cobra.Command {
	var (
		flags analysisFlags
		grid  gridFlags
		path  string
	)
	cmd := &cobra.Command{
		Use:   "report (FILE | --target NAME) -o page.html",
		Short: "Show a profile's phases on one web page",
		Long: `Report writes one page, which needs no network: a summary and a timeline of the phases, a flame
graph of any phase, visit or range, and the paper's study of the profile.`,
		Example: `  phased report redis.trace -o redis.html
  sudo phased report --target cache --since 03:00 --until 03:10 -o night.html`,
		RunE: func(_ *cobra.Command, args []string) error {
			from, err := flags.reading.path(args)
			if err != nil {
				return err
			}
			if path == "" {
				return misusef("where should the page go? Give a file with -o page.html")
			}
			if err := grid.Validate(); err != nil {
				return misuse{err}
			}
			a, err := flags.open(from)
			if err != nil {
				return err
			}
			defer a.Close()
			return output.WriteResult(path, func(w io.Writer) error { return report.Write(w, a, grid.Grid) })
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "write the page to this `file`")
	flags.register(cmd)
	flags.reading.history.register(cmd)
	grid.register(cmd)
	return cmd
}
