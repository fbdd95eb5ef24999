package export

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"phased/event"
	"phased/internal/analysis/digest"
)

// Folded writes a line for each stack, as flame graphs take them: its names, outermost first, and its count.
func Folded(w io.Writer, d *digest.Digest, phases []int) error {
	names := make([]string, len(d.Frames))
	for i, frame := range d.Frames {
		names[i] = strings.ReplaceAll(event.Printable(frame.Function), ";", ":")
	}
	counts := map[string]int64{}
	var line []string
	for _, phase := range phases {
		for stack, weight := range d.Tally(phase).Stacks {
			line = line[:0]
			for _, frame := range slices.Backward(d.FramesOf(stack)) {
				line = append(line, names[frame])
			}
			counts[strings.Join(line, ";")] += weight.Count
		}
	}
	for _, stack := range slices.Sorted(maps.Keys(counts)) {
		if _, err := fmt.Fprintln(w, stack, counts[stack]); err != nil {
			return err
		}
	}
	return nil
}
