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

// bare plays words that come with no times and no names.
type bare struct {
	sink    profile.Sink
	sample  profile.Sample
	words   int64
	samples uint64
}

func beginBare(sink profile.Sink, name string, methods *word.Table) *bare {
	sink.Begin(profile.Header{Epoch: time.Unix(0, 0), Target: name, Source: profile.Words, Transport: "file", Methods: methods})
	return &bare{sink: sink, sample: profile.Sample{Directed: true}}
}

func (b *bare) play(words []word.Word, perSample int, perWord time.Duration) {
	for part := range slices.Chunk(words, perSample) {
		s := &b.sample
		s.Time, s.Period, s.At, s.Words = time.Duration(b.words)*perWord, time.Duration(len(part))*perWord, part[0], part
		b.sink.Sample(s)
		b.words += int64(len(part))
		b.samples++
	}
}

func (b *bare) end() {
	b.sink.End(profile.Summary{Time: b.sample.Time + b.sample.Period, Reason: "end of file", Samples: b.samples})
}

// playWords plays raw words. Both architectures that phased runs on are little-endian, as they are.
func playWords(in io.Reader, name string, sink profile.Sink, warn func(error)) error {
	const size = int(unsafe.Sizeof(word.Word(0)))
	words := make([]word.Word, 64*profile.ExhaustiveSample)
	raw := unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), size*len(words))
	b := beginBare(sink, name, new(word.Table))
	for {
		n, err := io.ReadFull(in, raw)
		b.play(words[:n/size], profile.ExhaustiveSample, profile.ExhaustiveWord)
		if err == nil {
			continue
		}
		if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if n%size != 0 {
			warn(fmt.Errorf("the last %d bytes are not a whole word, and were left out", n%size))
		}
		b.end()
		return nil
	}
}

// PlayString plays a profile in which each letter is a word, of a method of its own, and lasts a second.
func PlayString(letters string, sink profile.Sink) {
	methods := new(word.Table)
	var words []word.Word
	for _, letter := range letters {
		words = append(words, word.New(methods.Number(word.Method{Function: string(letter)}), 0, true))
	}
	b := beginBare(sink, "string", methods)
	b.play(words, 1, time.Second)
	b.end()
}
