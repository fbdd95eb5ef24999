package trace

import (
	"math/bits"
	"slices"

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
		id := int64(w.define(step, uint32(last+1)))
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

// define returns a step's id, and writes the step's definition if that is due. It tries a likely id first.
func (w *Writer) define(step profile.Step, id uint32) uint32 {
	if w.defineMethod(step.From); step.To.Method() != step.From.Method() {
		w.defineMethod(step.To)
	}
	key := stepKey{step.From, step.To, word.Word(step.Kind)}
	if int(id) >= len(w.steps) || w.steps[id].stepKey != key {
		var known bool
		if id, known = w.stepIDs[key]; !known {
			id = uint32(len(w.steps))
			w.stepIDs[key], w.steps = id, append(w.steps, writtenStep{key, definition{id: id}})
		}
	}
	if w.due(&w.steps[id].definition) {
		last := &w.lastDefined
		w.varint(defineColumn, int64(id)-int64(last.id))
		w.varint(defineColumn, int64(step.Kind)<<1|int64(step.From&1))
		w.varint(defineColumn, distance(last.after(), step.From))
		w.varint(defineColumn, distance(step.From, step.To))
		*last = definedStep{id, step}
	}
	return id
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

func (r *reader) defineMethod(c *field.Cursor) {
	number, start, part := uint16(c.Uvarint()), c.Uvarint(), c.Uvarint()
	// Most definitions are repeats, and most methods share their file with the one before.
	old, before := r.methods.Method(number), r.lastMethod
	text := func(likely ...string) string {
		read := c.Sized()
		if i := slices.IndexFunc(likely, func(s string) bool { return s == string(read) }); i >= 0 {
			return likely[i]
		}
		return string(read)
	}
	r.lastMethod = word.Method{
		Start: start, Part: int(uint32(part)), Origin: word.Origin(part >> 32), Function: text(old.Function),
		Object: text(old.Object, before.Object), Path: text(old.Path, before.Path), BuildID: text(old.BuildID, before.BuildID),
	}
	// A listed stack may have the number if it stood for another method, or if its definition was lost.
	if r.lastMethod != old && (r.methods.Version(number) != 0 || r.wasDamaged) {
		r.listed.forget()
	}
	r.methods.Define(number, r.lastMethod)
}

func (r *reader) defineSteps(c *field.Cursor) error {
	for last := (definedStep{}); len(c.Rest) > 0; {
		id, kind := int64(last.id)+c.Varint(), c.Varint()
		from := moved(last.after(), c.Varint())
		step := profile.Step{From: from.WithTaken(kind&1 != 0), To: moved(from, c.Varint()), Kind: word.Kind(kind >> 1)}
		if id < 0 || id >= maxSteps || c.Short {
			return errMalformed
		}
		r.steps = reach(r.steps, int(id))
		r.steps[id], last = knownStep{step, true, uint8(boolInt(step.Kind.IsWord()))}, definedStep{uint32(id), step}
	}
	return nil
}

// reach lengthens a table with zeros until it has an index. It doubles the room, where append would copy a large
// table many times over.
func reach[T any](table []T, index int) []T {
	if index >= cap(table) {
		table = append(make([]T, 0, 1<<bits.Len(uint(index))), table...)
	}
	return append(table, make([]T, max(0, index+1-len(table)))...)
}

func moved(from word.Word, distance int64) word.Word { return word.Word(int64(from>>1)+distance) << 1 }

func (r *reader) playSample(tag uint64, f *frameState) error {
	s := &r.sample
	s.Time, s.Kernel, s.Directed = r.now, tag == tagKernel, tag == tagDirected || tag == tagWords
	s.At, s.Words, s.Path = 0, s.Words[:0], s.Path[:0]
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

// readPath reads a sample's steps, and reports whether all are known. It is most of the work of reading a trace, so
// it has as few branches as it can.
func (r *reader) readPath(c *field.Cursor) (whole bool) {
	room := min(len(c.Rest), maxPath) + 1
	path, words := slices.Grow(r.sample.Path, room)[:room], slices.Grow(r.sample.Words, room)[:room]
	rest, known, steps, wordCount := c.Rest, r.steps, 0, 0
	whole = true
	for id := int64(0); steps < len(path); {
		var zigzag uint64
		if len(rest) > 0 && rest[0] < 0x80 {
			zigzag, rest = uint64(rest[0]), rest[1:]
		} else {
			c.Rest = rest
			zigzag = c.Uvarint()
			rest = c.Rest
		}
		if zigzag == 0 {
			break
		}
		// This is zigzag's value, less one if that is positive.
		if id += (int64(zigzag>>1) - 1 + int64(zigzag&1)) ^ -int64(zigzag&1); uint64(id) >= uint64(len(known)) || !known[id].known {
			whole = false
			continue
		}
		step := &known[id]
		path[steps], words[wordCount] = step.Step, step.From
		steps, wordCount = steps+1, wordCount+int(step.words)
	}
	c.Rest, r.sample.Path, r.sample.Words = rest, path[:steps], words[:wordCount]
	return whole
}
