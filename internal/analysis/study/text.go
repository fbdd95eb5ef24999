package study

import (
	"fmt"
	"io"
	"text/tabwriter"
)

const shownBoundaries = 20

// Print writes the study as tables for a terminal.
func (s *Study) Print(w io.Writer) error {
	t := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(t, "%d words. W is the weighted model, and U the unweighted.\n", s.Words)
	s.printSizes(t)
	s.printThresholds(t)
	s.printMonotonicity(t)
	s.printConsensus(t)
	return t.Flush()
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func (s *Study) printSizes(t io.Writer) {
	fmt.Fprintln(t, "\nAt the mean similarity as threshold")
	fmt.Fprintln(t, "\t\tmean\t\tphases\t\tmodels\tagrees with next\t")
	fmt.Fprintln(t, "chunk size\tintervals\tW\tU\tW\tU\tagree\tsize: W, U\t")
	for i, size := range s.ChunkSizes {
		w, u, next := s.Weighted.Series[i].AtMean, s.Unweighted.Series[i].AtMean, ""
		if i < len(s.Weighted.Adjacent) {
			next = percent(s.Weighted.Adjacent[i]) + ", " + percent(s.Unweighted.Adjacent[i])
		}
		fmt.Fprintf(t, "%d\t%d\t%.3f\t%.3f\t%d\t%d\t%s\t%s\t\n", size, len(w.Decisions)+1, w.Threshold, u.Threshold, w.Phases, u.Phases, percent(s.Agreement[i]), next)
	}
}

func (s *Study) printThresholds(t io.Writer) {
	fmt.Fprint(t, "\nPhases by threshold, W/U\nchunk size\t")
	for _, strip := range s.Weighted.Series[0].ByThreshold {
		fmt.Fprintf(t, "%v\t", strip.Threshold)
	}
	for i, size := range s.ChunkSizes {
		fmt.Fprintf(t, "\n%d\t", size)
		for j, strip := range s.Weighted.Series[i].ByThreshold {
			fmt.Fprintf(t, "%d/%d\t", strip.Phases, s.Unweighted.Series[i].ByThreshold[j].Phases)
		}
	}
	fmt.Fprintln(t)
}

func (s *Study) printMonotonicity(t io.Writer) {
	fmt.Fprint(t, "\nPoints by how often the decision changes with chunk size\nchanges\t")
	for changes := range s.ChunkSizes {
		fmt.Fprintf(t, "%d\t", changes)
	}
	fmt.Fprintln(t, "monotonic\t")
	for i, m := range []Model{s.Weighted, s.Unweighted} {
		fmt.Fprintf(t, "%c\t", "WU"[i])
		for _, share := range m.Changes {
			fmt.Fprintf(t, "%s\t", percent(share))
		}
		fmt.Fprintf(t, "%s\t\n", percent(m.Monotonic))
	}
}

func (s *Study) printConsensus(t io.Writer) {
	boundaries := s.Consensus.Boundaries
	if fmt.Fprintf(t, "\nConsensus of all settings, with phases: %d\n", len(boundaries)+1); len(boundaries) > 0 {
		fmt.Fprintln(t, "boundary at word\tseconds\tconfidence\t")
	}
	for _, b := range boundaries[:min(len(boundaries), shownBoundaries)] {
		fmt.Fprintf(t, "%d\t%.3f\t%s\t\n", b.Word, b.Seconds, percent(b.Confidence))
	}
	if more := len(boundaries) - shownBoundaries; more > 0 {
		fmt.Fprintf(t, "  and %d more, which --format json lists\n", more)
	}
	fmt.Fprintln(t, "\nSettings nearest to it")
	for _, setting := range s.Consensus.Nearest {
		fmt.Fprintf(t, "  %.2f  %s\n", setting.Score, setting.Flags)
	}
}
