package explain

import (
	"cmp"
	"fmt"
	"slices"

	"phased/internal/symbols/kernel"
)

const (
	shownCalls = 24 // lines
	// Of a run of functions that only pass the time on, so many are shown at its start and at its end.
	shownOuter, shownInner = 2, 2
)

// calls draws a call tree. It leaves out ever larger calls until the rest fit.
func (p *page) calls(tree []Call, label string) {
	if len(tree) == 0 {
		return
	}
	var lines []string
	for least := 0.01; least < 1 && (lines == nil || len(lines) > shownCalls); least *= 1.25 {
		d := drawing{label: label, least: least}
		if d.callees(slices.DeleteFunc(slices.Clone(tree), func(c Call) bool { return c.Total < least }), "", ""); d.lines == nil {
			break
		}
		lines = d.lines
	}
	p.line(0, "")
	p.line(1, "total    own")
	for _, line := range lines {
		p.line(1, "%s", line)
	}
}

// A drawing shows each function under its caller, and indents only at a fork.
type drawing struct {
	label string
	least float64
	lines []string
}

// callees draws the subtrees of one caller, which is in the given object.
func (d *drawing) callees(calls []Call, indent, object string) {
	for forked := false; len(calls) > 0; forked = true {
		size := subtreeSize(calls)
		switch {
		case size < len(calls):
			d.subtree(calls[:size], indent+"├ ", indent+"│ ", object)
		case forked:
			d.subtree(calls, indent+"└ ", indent+"  ", object)
		default:
			d.subtree(calls, indent, indent, object)
		}
		calls = calls[size:]
	}
}

func subtreeSize(calls []Call) int {
	size := 1
	for size < len(calls) && calls[size].Depth > calls[0].Depth {
		size++
	}
	return size
}

// subtree draws the chain of calls down to the first fork, and then the subtrees there.
func (d *drawing) subtree(calls []Call, first, indent, object string) {
	length := 1
	for length < len(calls) && subtreeSize(calls[length:]) == len(calls)-length {
		length++
	}
	chain := calls[:length]
	labelled := slices.IndexFunc(chain, func(c Call) bool { return c.Function == d.label })
	for i, passed := 0, 0; i < length; i++ {
		run := 0
		for i+run < length-1 && i+run != labelled && chain[i+run].Own < d.least {
			run++
		}
		if skip := run - shownInner; passed >= shownOuter && skip > 1 {
			d.lines = append(d.lines, fmt.Sprintf("%14s%s… %d more", "", indent, skip))
			i += skip
		}
		if passed++; run == 0 {
			passed = 0
		}
		d.call(chain[i], first, object)
		first, object = indent, chain[i].Object
	}
	d.callees(calls[length:], indent, object)
}

// call names the object where it differs from that of the caller shown above, and always if it is the kernel.
// A script's function has its file and line.
func (d *drawing) call(c Call, indent, above string) {
	own, object := "", ""
	if c.Own >= leastCall {
		own = percent(c.Own)
	}
	switch cmp.Or(c.Object, above) {
	case kernel.Object:
		object = kernel.Object
	case above:
	default:
		object = "(" + c.Object + ")"
	}
	if c.Line != "" {
		object = "(" + where(c.Object, c.Line) + ")"
	} else if c.Function == object {
		object = ""
	}
	d.lines = append(d.lines, fmt.Sprintf("%5s  %5s  %s%s  %s", percent(c.Total), own, indent, c.Function, object))
}
