package detector

import "slices"

// savedStacks are a phase's sample of stacks. The first release saved none.
type savedStacks struct {
	Revisions int          `json:"revisions"` // of the label, that are left
	Offered   int          `json:"offered"`
	Skipped   int          `json:"skipped"`
	Frames    [][2]string  `json:"frames"` // each function, and its object
	Kept      []savedStack `json:"kept"`
}

type savedStack struct {
	Frames  []int  `json:"frames"` // indexes, innermost first
	Thread  string `json:"thread"`
	Process string `json:"process"`
	Count   int    `json:"count"`
}

func (p *phase) saveStacks() *savedStacks {
	if len(p.stacks.kept) == 0 {
		return nil
	}
	saved := &savedStacks{Revisions: p.revisions, Offered: p.stacks.offered, Skipped: p.stacks.skipped}
	frames, stacks := map[name]int{}, map[*stack]int{}
	for _, s := range p.stacks.kept {
		if _, known := stacks[s]; !known {
			stacks[s] = len(saved.Kept)
			kept := savedStack{Thread: s.thread.Name, Process: s.thread.Process}
			for _, f := range s.frames {
				if _, known := frames[f.name]; !known {
					frames[f.name], saved.Frames = len(saved.Frames), append(saved.Frames, [2]string{f.Function, f.Object})
				}
				kept.Frames = append(kept.Frames, frames[f.name])
			}
			saved.Kept = append(saved.Kept, kept)
		}
		saved.Kept[stacks[s]].Count++
	}
	return saved
}

// restoreStacks reports whether they make sense.
func (p *phase) restoreStacks(saved *savedStacks) bool {
	if saved == nil {
		return true
	}
	functions := make([]*function, len(saved.Frames))
	for i, f := range saved.Frames {
		functions[i] = newFunction(name{f[0], f[1]})
	}
	p.revisions, p.stacks = saved.Revisions, stackSample{offered: saved.Offered, skipped: saved.Skipped}
	for _, s := range saved.Kept {
		var frames []*function
		for _, i := range s.Frames {
			if i < 0 || i >= len(functions) {
				return false
			}
			frames = append(frames, functions[i])
		}
		if frames == nil || s.Count < 1 || s.Count >= keptStacks-len(p.stacks.kept) {
			return false
		}
		p.stacks.kept = append(p.stacks.kept, slices.Repeat(Stacks{newStack(frames, Thread{s.Thread, s.Process})}, s.Count)...)
	}
	return 0 <= saved.Skipped && saved.Skipped < 31 && saved.Offered >= 0
}
