package export

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"phased/internal/analysis/digest"
	"phased/word"
	"phased/word/profile"
)

// A wordWriter is a sink that writes the raw words of some phases. It renumbers their methods, so that
// no number is ever reused.
type wordWriter struct {
	profile.Discard
	w      io.Writer
	cursor *digest.Cursor
	phases []int
	start  time.Duration

	methods  *word.Table
	numbers  map[word.Method]uint16
	ordered  []word.Method
	renumber [1 << 16]renumbered
	buffer   []byte
	err      error
}

type renumbered struct {
	version uint32 // of the old number, plus one so that 0 means unknown
	number  uint16
}

// Words writes the raw words of some phases to w, and a line of JSON for each of their methods to
// methods. The phases must be in order. Play must play the profile into the sink that it is given.
func Words(w, methods io.Writer, timeline *digest.Timeline, phases []int, play func(...profile.Sink) error) error {
	x := &wordWriter{w: w, cursor: timeline.Cursor(), phases: phases, numbers: map[word.Method]uint16{}}
	if err := play(x); err != nil || x.err != nil {
		return errors.Join(err, x.err)
	}
	return x.writeMethods(methods)
}

func (x *wordWriter) Begin(h profile.Header) { x.methods, x.start = h.Methods, h.Time }

func (x *wordWriter) Sample(s *profile.Sample) {
	if _, wanted := slices.BinarySearch(x.phases, x.cursor.PhaseAt(s.Time-x.start)); !wanted || x.err != nil {
		return
	}
	x.buffer = x.buffer[:0]
	for _, w := range s.Words {
		x.buffer = binary.LittleEndian.AppendUint32(x.buffer, uint32(word.New(x.number(w.Method()), w.Offset(), w.Taken())))
	}
	if x.err == nil {
		_, x.err = x.w.Write(x.buffer)
	}
}

func (x *wordWriter) number(old uint16) uint16 {
	known := &x.renumber[old]
	if version := x.methods.Version(old) + 1; known.version != version {
		m := x.methods.Named(old)
		if _, ok := x.numbers[m]; !ok {
			if len(x.ordered) == len(x.renumber) {
				x.err = errors.New("it has more methods than words can number: export one --phase at a time")
			}
			x.numbers[m], x.ordered = uint16(len(x.ordered)), append(x.ordered, m)
		}
		*known = renumbered{version, x.numbers[m]}
	}
	return known.number
}

func (x *wordWriter) writeMethods(w io.Writer) error {
	lines := json.NewEncoder(w)
	for number, m := range x.ordered {
		if err := lines.Encode(struct {
			Method   int    `json:"method"`
			Function string `json:"function"`
			Object   string `json:"object"`
			Path     string `json:"path"`
			BuildID  string `json:"build_id"`
			Start    uint64 `json:"start"`
			Part     int    `json:"part"`
		}{number, m.Function, m.Object, m.Path, m.BuildID, m.Start, m.Part}); err != nil {
			return err
		}
	}
	return nil
}
