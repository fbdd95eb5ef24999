// Package isa finds the transfers of control in machine code.
package isa

import "phased/word"

// A Branch is one execution of an instruction that can transfer control.
type Branch struct {
	From  uint64
	To    uint64 // where it goes when taken; 0 if that is not known
	Kind  word.Kind
	Taken bool
}
