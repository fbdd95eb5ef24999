package trace

import (
	"phased/word"
	"phased/word/profile"
)

// path stores each step as its id less the one before. Ids are given in order of first sight, so
// along a path that has been seen before they mostly rise by one.
func (w *Writer) path(tag byte, s *profile.Sample, steps []profile.Step) {
	w.name(s.At)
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

// distance is from one place to another. It is small within a method.
func distance(from, to word.Word) int64 { return int64(to>>1) - int64(from>>1) }

func (w *Writer) define(step profile.Step) uint32 {
	w.name(step.From)
	w.name(step.To)
	d := w.steps[step]
	if d == nil {
		d = &definition{id: uint32(len(w.steps))}
		w.steps[step] = d
	}
	if d.due(w.frame) {
		last := &w.lastDefined
		w.varint(defineColumn, int64(d.id)-int64(last.id))
		w.varint(defineColumn, int64(step.Kind)<<1|int64(step.From&1))
		w.varint(defineColumn, distance(last.after(), step.From))
		w.varint(defineColumn, distance(step.From, step.To))
		*last = definedStep{d.id, step}
	}
	return d.id
}

// after returns where execution went on after the step.
func (s definedStep) after() word.Word {
	if s.From.Taken() {
		return s.To
	}
	return s.From
}

func (w *Writer) name(at word.Word) {
	number := at.Method()
	for len(w.named) <= int(number) {
		w.named = append(w.named, definition{})
	}
	d := &w.named[number]
	if version := w.methods.Version(number); d.id != version {
		*d = definition{id: version}
	}
	if d.due(w.frame) {
		m := w.methods.Method(number)
		w.tape(tagMethod, uint64(number), m.Start, uint64(m.Part))
		for _, text := range [...]string{m.Function, m.Object, m.Path, m.BuildID} {
			w.text(text)
		}
	}
}
