package perfdata

import (
	"unique"
	"unsafe"

	"phased/word"
	"phased/word/profile"
)

// maxHeldBytes bounds the held samples of all processes together.
const maxHeldBytes = 16 << 20

// A heldSample is a sample in the kernel that waits for its process's sink to be opened. It keeps methods in place
// of their numbers, which may be given to others meanwhile.
type heldSample struct {
	sample profile.Sample
	frames []unique.Handle[word.Method]
}

func (h *heldSample) size() int {
	return int(unsafe.Sizeof(*h)) + len(h.frames)*int(unsafe.Sizeof(h.frames[0]))
}

func (ps *processes) hold(p *process, s *profile.Sample) {
	h := heldSample{sample: *s, frames: make([]unique.Handle[word.Method], len(s.Frames))}
	for i, number := range s.Frames {
		h.frames[i] = unique.Make(ps.methods.Method(number))
	}
	h.sample.Words, h.sample.Path, h.sample.Frames = nil, nil, nil
	p.held, ps.heldBytes = append(p.held, h), ps.heldBytes+h.size()
}

// release gives a process's held samples to its sink.
func (ps *processes) release(p *process) {
	for _, h := range p.held {
		for _, method := range h.frames {
			h.sample.Frames = append(h.sample.Frames, ps.methods.Number(method.Value()))
		}
		p.sink.Sample(&h.sample)
		ps.heldBytes -= h.size()
	}
	p.held = nil
}
