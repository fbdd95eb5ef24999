package trace

import (
	"phased/internal/field"
	"phased/word"
	"phased/word/profile"
)

func (r *reader) defineSteps(c *field.Cursor) error {
	for last := (definedStep{}); len(c.Rest) > 0; {
		id, kind := int64(last.id)+c.Varint(), c.Varint()
		from := moved(last.after(), c.Varint())
		step := profile.Step{From: from.WithTaken(kind&1 != 0), To: moved(from, c.Varint()), Kind: word.Kind(kind >> 1)}
		if id < 0 || id >= maxSteps || c.Short {
			return errMalformed
		}
		if grow := int(id) + 1 - len(r.steps); grow > 0 {
			r.steps = append(r.steps, make([]knownStep, grow)...)
		}
		r.steps[id], last = knownStep{step, true}, definedStep{uint32(id), step}
	}
	return nil
}

func moved(from word.Word, distance int64) word.Word { return word.Word(int64(from>>1)+distance) << 1 }

func (r *reader) playSample(tag uint64, f *frameState) error {
	s := &r.sample
	*s = profile.Sample{Time: r.now, Period: s.Period, Kernel: tag == tagKernel, Directed: tag == tagDirected, Words: s.Words[:0], Path: s.Path[:0]}
	if !s.Kernel {
		whole := r.readPath(&f.column[stepColumn])
		before := f.column[placeColumn].Varint()
		if !whole {
			r.unreadable++
			return nil
		}
		if len(s.Path) == 0 || len(s.Path) > maxPath || s.Directed && len(s.Words) == 0 {
			return errMalformed
		}
		if s.At = moved(s.Path[0].From, -before); !s.Directed {
			s.Words, s.Path = append(s.Words[:0], s.Path[0].From), s.Path[:0]
		}
		r.samples++
	}
	if r.unreadable > 0 {
		r.sink.Gap(profile.Gap{Time: r.now, Lost: r.unreadable, Reason: "damaged trace"})
		r.unreadable = 0
	}
	r.sink.Sample(s)
	return nil
}

// readPath reads a sample's steps, and reports whether all are known.
func (r *reader) readPath(c *field.Cursor) (whole bool) {
	s := &r.sample
	whole = true
	for id := int64(0); len(s.Path) <= maxPath; {
		delta := c.Varint()
		if delta == 0 {
			break
		}
		if id += delta - boolInt(delta > 0); id < 0 || id >= int64(len(r.steps)) || !r.steps[id].known {
			whole = false
			continue
		}
		step := r.steps[id].Step
		if s.Path = append(s.Path, step); step.Kind.IsWord() {
			s.Words = append(s.Words, step.From)
		}
	}
	return whole
}
