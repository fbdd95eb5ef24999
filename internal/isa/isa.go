// Package isa finds the transfers of control in machine code.
package isa

import (
	"debug/elf"

	"phased/internal/isa/x86"
	"phased/word"
)

// A Branch is one execution of an instruction that can transfer control.
type Branch struct {
	From  uint64
	To    uint64 // where it goes when taken; 0 if that is not known
	Kind  word.Kind
	Taken bool
}

// An Instruction is what one instruction does to the flow of control.
type Instruction struct {
	Len    int
	Kind   word.Kind
	Target uint64 // of a direct branch, jump or call
}

// Code is a process's machine code.
type Code interface {
	// Read fills buf from address and returns how many bytes it read, which is fewer at the end of a mapping.
	Read(address uint64, buf []byte) int
}

// A Decoder reads the instruction at the start of code, which lies at address.
type Decoder func(code []byte, address uint64) (Instruction, bool)

// nextLimit is the most instructions that Next follows.
const nextLimit = 256

// A Reader decodes the instructions of a process, and buffers the code that it reads.
type Reader struct {
	code   Code
	decode Decoder
	start  uint64
	held   []byte
	buf    [512]byte
}

// Reset points the reader at some code, and forgets what it has read.
func (r *Reader) Reset(code Code, decode Decoder) {
	r.code, r.decode, r.held = code, decode, nil
}

// At returns the instruction at address, or false if it cannot be read.
func (r *Reader) At(address uint64) (Instruction, bool) {
	offset := address - r.start
	if offset >= uint64(len(r.held)) || uint64(len(r.held))-offset < x86.MaxLen {
		r.start, r.held, offset = address, r.buf[:r.code.Read(address, r.buf[:])], 0
	}
	return r.decode(r.held[offset:], address)
}

// Next returns the address of the first conditional branch or table jump that a thread at address must reach. Where
// the code alone does not say what runs next, as at a return, Next returns that instruction's address, so that code
// with no branches still has a site.
func (r *Reader) Next(address uint64) uint64 {
	at := address
	for range nextLimit {
		in, ok := r.At(at)
		switch {
		case !ok:
			return address
		case in.Kind == word.Plain:
			at += uint64(in.Len)
		case in.Kind == word.Jump || in.Kind == word.Call:
			at = in.Target
		default:
			return at
		}
	}
	return address
}

// DecoderFor returns the decoder for a machine's code, or nil if there is none.
func DecoderFor(machine elf.Machine) Decoder {
	switch machine {
	case elf.EM_X86_64:
		return DecodeX86
	case elf.EM_AARCH64:
		return DecodeARM64
	}
	return nil
}
