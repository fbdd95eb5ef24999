package v8

import (
	"net/url"
	"path"
	"strings"
	"time"

	"phased/internal/symbols/runtimes"
	"phased/word"
)

// A script is a source file, or a string that was compiled.
type script struct {
	word.Method // all that its functions have in common
	since       time.Duration
	marks       []place // of every markEvery'th character, as far as the source has been read
}

// A scriptKey has the script's number, which no later script at the same address has.
type scriptKey struct{ pointer, id uint64 }

// A place is a line and a column, each counted from 1.
type place struct{ line, column int }

const (
	markEvery     = 8 << 10
	longestSource = 64 << 20
)

// newScript describes a script by its name, which is a path, a URL, or empty.
func newScript(name string) *script {
	m := word.Method{Object: "[eval]", Origin: word.Script}
	if u, err := url.Parse(name); err == nil && u.Scheme == "file" && runtimes.IsName(u.Path) {
		name = u.Path
	}
	switch {
	case strings.HasPrefix(name, "node:"):
		m.Object, m.Path, m.Origin = name, name, word.ScriptLibrary
	case name != "" && !strings.HasPrefix(name, "data:"): // such a URL holds the source itself
		m.Object, m.Path = path.Base(name), name
	}
	if strings.Contains(name, "/node_modules/") {
		m.Origin = word.ScriptLibrary
	}
	s := &script{Method: m, marks: []place{{1, 1}}}
	// A module lasts. Other scripts come and go, and all the objects of one may take the addresses of the one before.
	if !path.IsAbs(name) && m.Origin != word.ScriptLibrary {
		s.since = runtimes.Now()
	}
	return s
}

// placeOf counts the lines before a position in a script's source. V8 does so only when it needs them.
// It gives the zero place if the lines can never be counted, and false if they cannot be now.
func (h *heap) placeOf(s *script, source uint64, position int) (place, bool) {
	_, kind := h.object(source, 8)
	isHidden := kind == h.oddballType || kind != noType && kind < firstNonString && kind&uncached != 0
	if position < 0 || position > longestSource || isHidden {
		return place{}, position >= 0
	}
	for mark := min(position/markEvery, len(s.marks)-1); ; mark++ {
		end := min(position, (mark+1)*markEvery)
		units, ok := h.characters(source, mark*markEvery, end)
		if !ok {
			return place{}, false
		}
		at := s.marks[mark]
		for _, unit := range units {
			if at.column++; unit == '\n' {
				at = place{at.line + 1, 1}
			}
		}
		if end == position {
			return at, true
		}
		s.marks = append(s.marks, at)
	}
}
