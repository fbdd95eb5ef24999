package report

import (
	"io"

	"phased/event"
	"phased/internal/analysis/diff"
	"phased/internal/analysis/digest"
)

type groupData struct {
	Label string  `json:"label"`
	A     []int64 `json:"a"`
	B     []int64 `json:"b"`
}

// WriteDiff writes the page of the difference between two profiles.
func WriteDiff(w io.Writer, d *diff.Diff, profiles [2]diff.Profile) error {
	tree := newCallTree()
	planted := make([][2]weights, len(d.Groups))
	for side, p := range profiles {
		planter := tree.planter(p.Digest, d.CommonName)
		for i, g := range d.Groups {
			run := [2]diff.Side{g.A, g.B}[side]
			var stacks []map[digest.Stack]digest.Weight
			for _, id := range run.Phases {
				stacks = append(stacks, p.Tally(id).Stacks)
			}
			planted[i][side] = planter.plant(stacks...).scaledTo(run.CPU) // as the table has it
		}
	}
	renumbered := tree.prune()
	var groups []groupData
	for i, g := range d.Groups {
		groups = append(groups, groupData{event.Printable(g.Label), planted[i][0].renumber(renumbered).flatten(), planted[i][1].renumber(renumbered).flatten()})
	}
	return writePage(w, "diff.html", d, map[string]any{"tree": tree, "groups": groups})
}
