package trace

import (
	"phased/internal/field"
	"phased/word"
	"phased/word/profile"
)

// path writes a sample's steps, each as the difference between its id and the previous step's. Ids are assigned in
// order of first use, so along a familiar path the difference is usually one.
func (w *Writer) path(tag byte, s *profile.Sample, steps []profile.Step) {
	w.defineMethod(s.At)
	last := int64(0)
	for _, step := range steps {
		id := int64(w.define(step))
		w.varint(stepColumn, id-last+boolInt(id >= last))
		last = id
	}
	w.varint(stepColumn, 0)
	w.varint(placeColumn, distance(s.At, steps[0].From))
	w.record(tag, s.Time)
}

func boolInt(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// distance returns the offset from one instruction to another, which is small within a method.
func distance(from, to word.Word) int64 { return int64(to>>1) - int64(from>>1) }

// define returns a step's id, and writes the step's definition if that is due.
func (w *Writer) define(step profile.Step) uint32 {
	w.defineMethod(step.From)
	w.defineMethod(step.To)
	d := w.steps[step]
	if d == nil {
		d = &definition{id: uint32(len(w.steps))}
		w.steps[step] = d
	}
	if w.due(d) {
		last := &w.lastDefined
		w.varint(defineColumn, int64(d.id)-int64(last.id))
		w.varint(defineColumn, int64(step.Kind)<<1|int64(step.From&1))
		w.varint(defineColumn, distance(last.after(), step.From))
		w.varint(defineColumn, distance(step.From, step.To))
		*last = definedStep{d.id, step}
	}
	return d.id
}

// after returns where execution continued after the step.
func (s definedStep) after() word.Word {
	if s.From.Taken() {
		return s.To
	}
	return s.From
}

// defineMethod writes the definition of a word's method if that is due.
func (w *Writer) defineMethod(at word.Word) {
	number := at.Method()
	for len(w.named) <= int(number) {
		w.named = append(w.named, definition{})
	}
	d := &w.named[number]
	if version := w.methods.Version(number); d.id != version {
		*d = definition{id: version}
	}
	if w.due(d) {
		m := w.methods.Method(number)
		w.tape(tagMethod, uint64(number), m.Start, uint64(m.Part)|uint64(m.Origin)<<32)
		for _, text := range [...]string{m.Function, m.Object, m.Path, m.BuildID} {
			w.text(text)
		}
	}
}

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
	*s = profile.Sample{Time: r.now, Period: s.Period, Kernel: tag == tagKernel, Directed: tag == tagDirected || tag == tagWords, Words: s.Words[:0], Path: s.Path[:0], Frames: s.Frames[:0]}
	hasStack := r.readStack(&f.column[stackColumn])
	if s.Kernel && !hasStack {
		r.unreadable++
		return nil
	}
	if !s.Kernel {
		whole := r.readPath(&f.column[stepColumn])
		before := f.column[placeColumn].Varint()
		if !whole || !hasStack {
			r.unreadable++
			return nil
		}
		if len(s.Path) == 0 || len(s.Path) > maxPath || s.Directed && len(s.Words) == 0 {
			return errMalformed
		}
		if s.At = moved(s.Path[0].From, -before); !s.Directed {
			s.Words, s.Path = append(s.Words[:0], s.Path[0].From), s.Path[:0]
		} else if tag == tagWords {
			s.Path = s.Path[:0]
		}
		r.samples++
	}
	r.reportDamage()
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
