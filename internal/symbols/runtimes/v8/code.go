package v8

import (
	"encoding/binary"

	"phased/internal/symbols/runtimes"
)

// A code is a piece of generated code. Its instructions lie in an InstructionStream, which points to a Code.
type code struct {
	codeKey
	stream uint64
	seen   sighting
}

// A codeKey is what must stay the same for code to be the same.
type codeKey struct {
	start, size     uint64
	data, positions uint64 // the deoptimisation data, and the table of source positions
	optimised       bool
}

// codeAt searches backwards from an address for the header of its InstructionStream. It returns nil if there is none.
func (h *heap) codeAt(address uint64) *code {
	const pageSize, largestCode, alignment = 4 << 10, 1 << 20, 16
	var page [pageSize]byte
	for end := address &^ (alignment - 1); address-end < largestCode; {
		start := (end - 1) &^ (pageSize - 1)
		if !h.ReadData(start, page[:end-start]) {
			return nil
		}
		for end > start {
			end -= alignment
			header := runtimes.Fields(page[end-start:])
			if !isPointer(header.Uint64(streamCode)) || h.typeOf(header.Uint64(0)) != h.streamType {
				continue
			}
			c, known := h.codes.Get(end + 1)
			if !known || !h.isCurrent(c) {
				c = &code{h.readCode(end + 1), end + 1, sightedNow()}
				h.codes.Put(c.stream, c)
			}
			if address-c.start >= c.size {
				return nil
			}
			return c
		}
	}
	return nil
}

// readCode returns the zero key unless a stream's Code leads back to it.
func (h *heap) readCode(stream uint64) codeKey {
	const largestHeader = 128
	pointer := h.objectOf(stream, streamCode+8, h.streamType).Uint64(streamCode)
	fields := h.objectOf(pointer, h.codeSize+4, h.codeType)
	if fields.Uint64(h.codeStart)-stream > largestHeader {
		return codeKey{}
	}
	return codeKey{
		start: fields.Uint64(h.codeStart), size: uint64(fields.Uint32(h.codeSize)),
		data: fields.Uint64(h.codeData), positions: fields.Uint64(h.codePositions),
		optimised: int(fields.Uint32(h.codeFlags))&h.kindMask > h.baselineKind,
	}
}

// isCurrent reports whether code has been where it was since the tick.
func (h *heap) isCurrent(c *code) bool {
	if c.seen.last < h.tick {
		if h.readCode(c.stream) != c.codeKey {
			return false
		}
		c.seen.last = runtimes.Now()
	}
	return true
}

// functionsAt returns the functions that optimised code runs at an address, innermost first, and whether they are all.
func (h *heap) functionsAt(c *code, address uint64) (functions []*named, complete bool) {
	const inliningSize, deepest, weak = 16, 64, 2
	add := func(shared uint64) {
		if function := h.function(shared); function != nil {
			functions = append(functions, function)
		} else {
			complete = false
		}
	}
	// The function itself is listed just before what was inlined in it, and the start of the exits just after.
	outermost := h.element(c.data, h.inliningsIndex-1)
	inlinings := h.array(h.element(c.data, h.inliningsIndex), 1)
	offset := int(address - c.start)
	// Code that is no longer valid has its callees return to an exit, which has no position.
	isExit := offset+1 >= integer(h.element(c.data, h.inliningsIndex+1))
	if complete = inlinings == nil || !isExit; inlinings != nil && !isExit {
		literals := h.element(c.data, h.literalsIndex)
		position := h.positionAt(h.array(c.positions, 1), offset)
		for depth := 0; inlining(position) >= 0 && depth < deepest; depth++ {
			at := inlining(position) * inliningSize
			if literal := int(int32(inlinings.Uint32(at + 8))); at >= len(inlinings) {
				complete = false
			} else if literal < 0 {
				add(h.unwrap(outermost))
			} else {
				add(h.element(literals, literal) &^ weak)
			}
			position = inlinings.Uint64(at)
		}
	}
	if add(h.unwrap(outermost)); h.readCode(c.stream) != c.codeKey {
		return nil, false
	}
	return functions, complete
}

// unwrap returns the SharedFunctionInfo that later releases keep in a wrapper.
func (h *heap) unwrap(pointer uint64) uint64 {
	if fields, kind := h.object(pointer, wrapped+8); kind != h.sharedType {
		return fields.Uint64(wrapped)
	}
	return pointer
}

// inlining returns the number of the inlined call that a source position is in, or -1.
func inlining(position uint64) int { return int(uint16(position>>31)) - 1 }

// positionAt returns the source position of an offset in some code. The table holds pairs of differences, of the offset
// and of the position.
func (h *heap) positionAt(table []byte, offset int) (position uint64) {
	for at := -1; ; {
		step, n := binary.Uvarint(table)
		if n <= 0 {
			return position
		}
		change, m := binary.Varint(table[n:])
		if h.flaggedOffsets {
			step >>= 1
		}
		// The lowest bit tells statements from expressions.
		if at += int(step >> 1); at > offset || m <= 0 {
			return position
		}
		position, table = position+uint64(change), table[n+m:]
	}
}
