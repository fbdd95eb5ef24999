package event

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// longestName bounds a name in a path that has to be shortened, in characters.
const longestName = 40

// PathText returns the path as "a > b > c". To get within the width it leaves out the outer callers, then the frames
// before the innermost, then the label's caller. The label and the innermost frame always stay.
func (e Event) PathText(width int) string {
	text := strings.Join(e.Path, " > ")
	if len(e.Path) == 0 || utf8.RuneCountInString(text) <= width {
		return text
	}
	names := make([]string, len(e.Path))
	for i, name := range e.Path {
		if names[i] = name; utf8.RuneCountInString(name) > longestName {
			names[i] = fmt.Sprintf("%.*s…", longestName-1, name)
		}
	}
	label, last := max(0, slices.Index(e.Path, e.Label)), len(names)-1
	for from, to := 0, last; ; {
		shown := slices.Clone(names[from:to])
		if from > 0 {
			shown = slices.Insert(shown, 0, "…")
		}
		if to < last {
			shown = append(shown, "…")
		}
		switch text = strings.Join(append(shown, names[last]), " > "); {
		case utf8.RuneCountInString(text) <= width:
			return text
		case from < label-1:
			from++
		case to > label+1:
			to--
		case from < label:
			from++
		default:
			return text
		}
	}
}
