package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"phased/internal/analysis/study"
	"phased/internal/profile/input"
	"phased/internal/profile/trace"
	"phased/word/profile"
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

// A sweeper is the sink that feeds a sweep.
type sweeper struct {
	profile.Discard
	*study.Sweep
	start time.Duration
}

func (s *sweeper) Begin(h profile.Header)        { s.start = h.Time }
func (s *sweeper) Sample(sample *profile.Sample) { s.Write(sample.Time-s.start, sample.Words) }

func (f *gridFlags) sweeper(p *input.Profile) (*sweeper, error) {
	sweep, err := study.NewSweep(f.Grid, p.Words)
	if sizes, _ := f.ChunkSizesFor(p.Words); err == nil && f.ChunkSizes == nil && len(sizes) < f.Sizes {
		warn(fmt.Errorf("%d words are too few for %d chunk sizes: trying %d", p.Words, f.Sizes, len(sizes)))
	}
	return &sweeper{Sweep: sweep}, err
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
			ctx := context.Background()
			p, _, err := reading.survey(ctx, args[0], func(trace.Context) (profile.Sink, error) { return profile.Discard{}, nil })
			if err != nil {
				return err
			}
			defer p.Close()
			sink, err := grid.sweeper(p)
			if err == nil {
				err = p.Play(ctx, sink)
			}
			if err != nil {
				return err
			}
			return result.print(sink.Study())
		},
	}
	reading.register(cmd)
	grid.register(cmd)
	result.register(cmd)
	return cmd
}
