package main

import (
	"github.com/spf13/cobra"

	"phased/internal/analysis"
	"phased/internal/analysis/study"
)

// gridFlags change the grid of the paper's study.
type gridFlags struct{ study.Grid }

func (f *gridFlags) register(cmd *cobra.Command) {
	f.Grid = study.PaperGrid()
	flags := cmd.Flags()
	flags.IntVar(&f.Intervals, "intervals", f.Intervals, "the largest chunk size cuts the profile into this many")
	flags.IntVar(&f.Sizes, "sizes", f.Sizes, "how many chunk sizes to try, each half the one before")
	flags.IntSliceVar(&f.ChunkSizes, "chunk-sizes", nil, "try these `sizes` instead, such as 1000,5000")
	flags.Float64SliceVar(&f.Thresholds, "thresholds", f.Thresholds, "try these `thresholds`, besides the mean")
	flags.Lookup("thresholds").DefValue = "0.3,0.4,...,1"
}

func newSweep() *cobra.Command {
	var (
		reading inputFlags
		grid    gridFlags
		result  resultFlags
	)
	cmd := &cobra.Command{
		Use:   "sweep FILE",
		Short: "Study how the paper's detector depends on its settings",
		Long: `Sweep tries the paper's detector on a profile with both models, seven chunk sizes and many
thresholds. It says how far they agree, what they agree on, and which comes nearest to that.`,
		Example: `  phased sweep redis.trace
  phased sweep --input words --chunk-sizes 1000,10000 profile.words | jq .consensus.nearest`,
		Args: oneFile,
		RunE: func(_ *cobra.Command, args []string) error {
			if err := grid.Validate(); err != nil {
				return misuse{err}
			}
			if err := reading.check(args[0]); err != nil {
				return err
			}
			results, err := analysis.Sweep(args[0], reading.Options, grid.Grid)
			if err != nil {
				return err
			}
			return result.print(results)
		},
	}
	reading.register(cmd)
	grid.register(cmd)
	result.register(cmd)
	return cmd
}
