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
			a, err := flags.open(args[0])
			if err != nil {
				return err
			}
			defer a.Close()
			return output.WriteResult(path, func(w io.Writer) error { return report.Write(w, a, grid.Grid) })
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "write the page to this `file`")
	flags.register(cmd)
	grid.register(cmd)
	return cmd
}
