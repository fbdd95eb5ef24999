package v8

import (
	"bytes"
	"unicode/utf16"

	"phased/internal/symbols/runtimes"
)

// The type of a string is a set of flags.
const (
	firstNonString = 128
	shapeMask      = 7
	sequential     = 0
	joined         = 1 // a ConsString
	external       = 2
	sliced         = 3
	thin           = 5
	oneByte        = 8
	uncached       = 16 // an external string that lacks a pointer to its characters
)

// These are the offsets in a string. What its two fields are depends on its shape.
const (
	stringLength = 12
	stringFirst  = 16
	stringSecond = 24
)

// length returns the length of a string, or false for any other value.
func (h *heap) length(pointer uint64) (int, bool) {
	header, kind := h.object(pointer, stringFirst)
	return int(header.Uint32(stringLength)), kind != noType && kind < firstNonString
}

// name returns the start of a string, or "" for any other value. It returns false if the string is not fit to be a name,
// or changes while it is read.
func (h *heap) name(pointer uint64) (string, bool) {
	length, isString := h.length(pointer)
	if !isString || length == 0 {
		return "", true
	}
	units, ok := h.characters(pointer, 0, min(length, runtimes.MaxName))
	name := string(utf16.Decode(units))
	return name, ok && runtimes.IsName(name)
}

// characters returns part of a string.
func (h *heap) characters(pointer uint64, from, to int) ([]uint16, bool) {
	const maxPieces = 256
	type piece struct {
		pointer  uint64
		from, to int
	}
	units := make([]uint16, 0, to-from)
	pending := []piece{{pointer, from, to}}
	for range maxPieces {
		if len(pending) == 0 {
			return units, true
		}
		p := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; p.from >= p.to {
			continue
		}
		header, kind := h.object(p.pointer, stringFirst)
		if kind == noType || kind >= firstNonString || p.from < 0 || p.to > int(header.Uint32(stringLength)) {
			return nil, false
		}
		var fields runtimes.Fields
		if kind&shapeMask != sequential {
			fields = runtimes.Read(h, p.pointer-1, stringSecond+8)
		}
		first, second := fields.Uint64(stringFirst), fields.Uint64(stringSecond)
		data := p.pointer - 1 + stringFirst
		switch kind & shapeMask {
		case joined:
			split, _ := h.length(first)
			pending = append(pending, piece{second, max(p.from-split, 0), p.to - split}, piece{first, p.from, min(p.to, split)})
			continue
		case sliced:
			pending = append(pending, piece{first, p.from + integer(second), p.to + integer(second)})
			continue
		case thin:
			pending = append(pending, piece{first, p.from, p.to})
			continue
		case external:
			if data = second; kind&uncached != 0 {
				return nil, false
			}
		}
		width := 2 - kind&oneByte/oneByte
		text := runtimes.Read(h, data+uint64(p.from*width), (p.to-p.from)*width)
		if text == nil || !bytes.Equal(header, runtimes.Read(h, p.pointer-1, stringFirst)) {
			return nil, false
		}
		for at := 0; at < len(text); at += width {
			units = append(units, uint16(text[at])|uint16(text[at+width-1])<<8*uint16(width-1))
		}
	}
	return nil, false
}
