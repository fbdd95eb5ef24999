package detector

import (
	"strings"

	"phased/word"
)

// A Span is the words of a profile from index Start up to, but not including, End.
type Span struct{ Start, End int64 }

// Phases runs [Paper] over a whole profile. A phase that is open at the end closes with the last
// whole chunk.
func Phases(profile []word.Word, c PaperConfig) ([]Span, error) {
	paper, err := NewPaper(c)
	if err != nil {
		return nil, err
	}
	var phases []Span
	paper.Write(profile, func(d Decision) {
		if !d.InPhase {
			return
		}
		if d.Changed {
			phases = append(phases, Span{Start: d.Words - 2*int64(c.ChunkSize)})
		}
		phases[len(phases)-1].End = d.Words
	})
	return phases, nil
}

// Brackets takes each rune of profile as a word, and shows its phases as the paper does: chunks
// apart, and each phase in brackets. A last partial chunk is shown, outside any phase.
func Brackets(profile string, c PaperConfig) (string, error) {
	runes := []rune(profile)
	words := make([]word.Word, len(runes))
	for i, r := range runes {
		words[i] = word.Word(r)
	}
	phases, err := Phases(words, c)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for i, r := range runes {
		if i > 0 && i%c.ChunkSize == 0 {
			out.WriteByte(' ')
		}
		if len(phases) > 0 && phases[0].Start == int64(i) {
			out.WriteByte('[')
		}
		out.WriteRune(r)
		if len(phases) > 0 && phases[0].End == int64(i+1) {
			out.WriteByte(']')
			phases = phases[1:]
		}
	}
	return out.String(), nil
}
