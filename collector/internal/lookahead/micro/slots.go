package micro

import (
	"encoding/binary"
	"unsafe"

	"phased/word"
)

// A Link is the slot that follows a Transfer.
type Link struct {
	Op     uint32 // the index of the destination; 0 to look it up by address
	isWord uint32
	from   uint64
}

// NewLink returns the link of the instruction at from. Transfers of kind Plain are left out of paths.
func NewLink(from uint64, kind word.Kind) Link {
	var link Link
	if kind != word.Plain {
		link.from = from | uint64(kind)<<AddressBits
	}
	if kind.IsWord() {
		link.isWord = 1
	}
	return link
}

// Link views a slot as a link.
func (op *Op) Link() *Link { return (*Link)(unsafe.Pointer(op)) }

// A Checksum is the slot before the micro-ops of code that may be rewritten.
type Checksum struct {
	span uint64
	sum  uint64
}

// MaxChecksummed is the most bytes that one checksum covers.
const MaxChecksummed = 36 * 8

// Golden is 2^64 over the golden ratio, the multiplier of checksums and hashes.
const Golden = 0x9e3779b97f4a7c15

// NewChecksum returns the checksum of code at address. The length of code must be a multiple of 8.
func NewChecksum(address uint64, code []byte) Checksum {
	c := Checksum{span: address | uint64(len(code)/8)<<AddressBits}
	for ; len(code) > 0; code = code[8:] {
		c.sum = (c.sum ^ binary.LittleEndian.Uint64(code)) * Golden
		c.sum ^= c.sum >> 32
	}
	return c
}

// Span returns the bytes that the checksum covers.
func (c Checksum) Span() (address uint64, size int) {
	return c.span & (1<<AddressBits - 1), 8 * int(c.span>>AddressBits)
}

// Checksum views a slot as a checksum.
func (op *Op) Checksum() *Checksum { return (*Checksum)(unsafe.Pointer(op)) }
