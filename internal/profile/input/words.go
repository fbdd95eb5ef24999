package input

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
	"unsafe"

	"phased/word"
	"phased/word/profile"
)

// A wordPlayer plays words that have no times of their own.
type wordPlayer struct {
	sink    profile.Sink
	sample  profile.Sample
	words   int64
	samples uint64
}

func newWordPlayer(sink profile.Sink, name string, methods *word.Table) *wordPlayer {
	sink.Begin(profile.Header{Epoch: time.Unix(0, 0), Target: name, Source: profile.Words, Transport: "file", Methods: methods})
	return &wordPlayer{sink: sink, sample: profile.Sample{Directed: true}}
}

func (p *wordPlayer) play(words []word.Word, perSample int, perWord time.Duration) {
	for part := range slices.Chunk(words, perSample) {
		s := &p.sample
		s.Time, s.Period, s.At, s.Words = time.Duration(p.words)*perWord, time.Duration(len(part))*perWord, part[0], part
		p.sink.Sample(s)
		p.words += int64(len(part))
		p.samples++
	}
}

func (p *wordPlayer) end() {
	p.sink.End(profile.Summary{Time: p.sample.Time + p.sample.Period, Reason: "end of file", Samples: p.samples})
}

// playWords plays raw little-endian words. It reads them in place, because phased runs only on little-endian
// machines.
func playWords(in io.Reader, name string, sink profile.Sink, warn func(error)) error {
	const size = int(unsafe.Sizeof(word.Word(0)))
	words := make([]word.Word, 64*profile.ExhaustiveSample)
	raw := unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), size*len(words))
	p := newWordPlayer(sink, name, new(word.Table))
	for {
		n, err := io.ReadFull(in, raw)
		p.play(words[:n/size], profile.ExhaustiveSample, profile.ExhaustiveWord)
		if err == nil {
			continue
		}
		if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if n%size != 0 {
			warn(fmt.Errorf("the last %d bytes are not a whole word, and were left out", n%size))
		}
		p.end()
		return nil
	}
}

// PlayString plays a profile in which each letter is one word that lasts a second. Each distinct letter has its
// own method.
func PlayString(letters string, sink profile.Sink) {
	methods := new(word.Table)
	var words []word.Word
	for _, letter := range letters {
		words = append(words, word.New(methods.Number(word.Method{Function: string(letter)}), 0, true))
	}
	p := newWordPlayer(sink, "string", methods)
	p.play(words, 1, time.Second)
	p.end()
}
