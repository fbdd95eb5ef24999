// Package unwind recovers a thread's call stack from its registers and a copy of its stack.
//
// A [Rule] says how to get from a frame to its caller's. Rules come from DWARF call frame information
// or from Go's own tables. For code that has neither, [Walker] guesses, and checks each guess.
// Tables and stacks belong to the target, so nothing in them is trusted.
package unwind

import (
	"debug/elf"
	"encoding/binary"
)

// An Arch gives the DWARF numbers of the registers that matter on one architecture.
type Arch struct {
	Machine elf.Machine
	sp, fp  uint8
	link    uint8 // holds the return address; on x86-64 it is the instruction pointer

	// These give the register of each value that perf samples, and that a signal saves.
	perfOrder, signalOrder []uint8
	signalOffset           int32 // of the saved registers, from the stack pointer in the signal trampoline
	signalReturn           string
}

const (
	registers = 33
	arm64PC   = 32
	unused    = 63 // the number of a register that unwinding never needs
)

var (
	// X86 is x86-64.
	X86 = &Arch{
		Machine: elf.EM_X86_64, sp: 7, fp: 6, link: 16,
		perfOrder:    []uint8{0, 3, 2, 1, 4, 5, 6, 7, 16, unused, unused, unused, unused, unused, unused, unused, 8, 9, 10, 11, 12, 13, 14, 15},
		signalOrder:  []uint8{8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16},
		signalOffset: 40, signalReturn: "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05",
	}
	// ARM64 is AArch64.
	ARM64 = &Arch{
		Machine: elf.EM_AARCH64, sp: 31, fp: 29, link: 30, perfOrder: inOrder(), signalOrder: inOrder(),
		signalOffset: 312, signalReturn: "\x68\x11\x80\xd2\x01\x00\x00\xd4",
	}
)

func inOrder() (order []uint8) {
	for register := range uint8(registers) {
		order = append(order, register)
	}
	return order
}

// ArchFor returns nil for a machine whose stacks cannot be unwound.
func ArchFor(machine elf.Machine) *Arch {
	switch machine {
	case elf.EM_X86_64:
		return X86
	case elf.EM_AARCH64:
		return ARM64
	}
	return nil
}

// PerfMask returns the sample_regs_user of a perf event whose samples can be unwound.
func (a *Arch) PerfMask() (mask uint64) {
	for bit, register := range a.perfOrder {
		if register != unused {
			mask |= 1 << bit
		}
	}
	return mask
}

func (a *Arch) pc() uint8 {
	if a == ARM64 {
		return arm64PC
	}
	return a.link
}

// Registers are a thread's registers, by their DWARF numbers.
type Registers struct {
	values [registers]uint64
	known  uint64
}

// Set gives a register its value.
func (r *Registers) Set(register uint8, value uint64) {
	if register < registers {
		r.values[register], r.known = value, r.known|1<<register
	}
}

// SetPlace takes the two registers that /proc shows of a blocked thread.
func (r *Registers) SetPlace(a *Arch, pc, sp uint64) {
	r.Set(a.pc(), pc)
	r.Set(a.sp, sp)
}

// SetFromPerf takes the values that a perf event with the given sample_regs_user has sampled.
func (r *Registers) SetFromPerf(a *Arch, mask uint64, values []byte) {
	for bit, register := range a.perfOrder {
		if mask>>bit&1 != 0 && len(values) >= 8 {
			r.Set(register, binary.LittleEndian.Uint64(values))
			values = values[8:]
		}
	}
}

func (r *Registers) get(register uint8) (uint64, bool) {
	if register >= registers {
		return 0, false
	}
	return r.values[register], r.known>>register&1 != 0
}

// PC returns the address of the instruction that the thread was at, or 0 if that is not known.
func (r *Registers) PC(a *Arch) uint64 { return r.values[a.pc()] }

// SP returns the stack pointer.
func (r *Registers) SP(a *Arch) uint64 { return r.values[a.sp] }

// ChunkSize is the unit in which a [Region] can lack some of its bytes.
const ChunkSize = 1 << 10

// A Region is a copy of some of a thread's memory.
type Region struct {
	Start   uint64
	Bytes   []byte
	Missing uint64 // a bit for each of the first 64 chunks that could not be read
}

// A Thread is what was copied from a thread at one tick. The second region is for a thread that has
// switched stacks, as Go's threads and signal handlers may.
type Thread struct {
	Registers
	Stack [2]Region
}

func (t *Thread) load(address uint64) (uint64, bool) {
	for i := range t.Stack {
		r := &t.Stack[i]
		if at := address - r.Start; at < uint64(len(r.Bytes)) && at+8 <= uint64(len(r.Bytes)) {
			return binary.LittleEndian.Uint64(r.Bytes[at:]), r.Missing>>(at/ChunkSize)&1 == 0
		}
	}
	return 0, false
}
