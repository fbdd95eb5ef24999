package detector

import "slices"

// savedStacks are a phase's sample of stacks. The first release saved none.
type savedStacks struct {
	Offered int          `json:"offered"`
	Skipped int          `json:"skipped"`
	Frames  []savedFrame `json:"frames"`
	Kept    []savedStack `json:"kept"`
}

type savedFrame struct {
	Function string `json:"function"`
	Object   string `json:"object"`
	Origin   origin `json:"origin"`
}

type savedStack struct {
	Frames  []int  `json:"frames"` // indexes, innermost first
	Thread  string `json:"thread"`
	Process string `json:"process"`
	Count   int    `json:"count"`
}

func (sample *stackSample) save() *savedStacks {
	if len(sample.kept) == 0 {
		return nil
	}
	saved := &savedStacks{Offered: sample.offered, Skipped: sample.skipped}
	frames, stacks := map[name]int{}, map[*stack]int{}
	for _, s := range sample.kept {
		if _, known := stacks[s]; !known {
			stacks[s] = len(saved.Kept)
			kept := savedStack{Thread: s.thread.Name, Process: s.thread.Process}
			for _, f := range s.frames {
				if _, known := frames[f.name]; !known {
					frames[f.name], saved.Frames = len(saved.Frames), append(saved.Frames, savedFrame{f.Function, f.Object, f.origin})
				}
				kept.Frames = append(kept.Frames, frames[f.name])
			}
			saved.Kept = append(saved.Kept, kept)
		}
		saved.Kept[stacks[s]].Count++
	}
	return saved
}

// restore reports whether they make sense.
func (sample *stackSample) restore(saved *savedStacks) bool {
	if saved == nil {
		return true
	}
	functions := make([]*function, len(saved.Frames))
	for i, f := range saved.Frames {
		functions[i] = newFunction(name{f.Function, f.Object}, f.Origin)
	}
	*sample = stackSample{offered: saved.Offered, skipped: saved.Skipped}
	for _, s := range saved.Kept {
		var frames []*function
		for _, i := range s.Frames {
			if i < 0 || i >= len(functions) {
				return false
			}
			frames = append(frames, functions[i])
		}
		if frames == nil || s.Count < 1 || s.Count >= keptStacks-len(sample.kept) {
			return false
		}
		sample.kept = append(sample.kept, slices.Repeat(Stacks{newStack(frames, Thread{s.Thread, s.Process})}, s.Count)...)
	}
	return 0 <= saved.Skipped && saved.Skipped < 31 && saved.Offered >= 0
}
