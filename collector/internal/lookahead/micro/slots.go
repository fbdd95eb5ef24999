package micro

import (
	"encoding/binary"
	"unsafe"

	"phased/word"
)

// A Link is the slot that follows a Transfer.
type Link struct {
	Op     uint32 // the index of the target; 0 to look it up by address
	isWord uint32
	from   uint64
}

// NewLink returns the link of the instruction at from. One of kind Plain is left out of paths.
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

// A Guard is the slot before the micro-ops of code that may be rewritten.
type Guard struct {
	span     uint64
	checksum uint64
}

// MaxGuarded is the most bytes that one guard covers.
const MaxGuarded = 36 * 8

// Golden is 2^64 over the golden ratio, the multiplier of checksums and hashes.
const Golden = 0x9e3779b97f4a7c15

// NewGuard returns the guard of code at address. Its length must be a multiple of 8.
func NewGuard(address uint64, code []byte) Guard {
	guard := Guard{span: address | uint64(len(code)/8)<<AddressBits}
	for ; len(code) > 0; code = code[8:] {
		guard.checksum = (guard.checksum ^ binary.LittleEndian.Uint64(code)) * Golden
		guard.checksum ^= guard.checksum >> 32
	}
	return guard
}

// Span returns the bytes that the guard covers.
func (g Guard) Span() (address uint64, size int) {
	return g.span & (1<<AddressBits - 1), 8 * int(g.span>>AddressBits)
}

// Guard views a slot as a guard.
func (op *Op) Guard() *Guard { return (*Guard)(unsafe.Pointer(op)) }
