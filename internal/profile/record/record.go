// Package record decodes the records of perf events, whether they come from a ring or from a
// perf.data file. Records are little-endian.
package record

import (
	"bytes"
	"encoding/hex"
	"time"

	"golang.org/x/sys/unix"

	"phased/internal/field"
	"phased/internal/profile/encode"
	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/unwind"
)

// Kind is the type of a record. Kernel types with the same meaning share a Kind.
type Kind uint8

// The kinds of record.
const (
	Other    Kind = iota
	Sample        // PERF_RECORD_SAMPLE
	Map           // PERF_RECORD_MMAP and MMAP2
	Name          // PERF_RECORD_COMM
	Exec          // PERF_RECORD_COMM, caused by exec
	Fork          // PERF_RECORD_FORK
	Exit          // PERF_RECORD_EXIT
	Lost          // PERF_RECORD_LOST and LOST_SAMPLES
	Throttle      // PERF_RECORD_THROTTLE
)

// A Record holds what phased uses of any record. Its slices refer to the bytes that were decoded.
type Record struct {
	Kind     Kind
	Kernel   bool // the record is about the kernel's code, not a process's
	Time     time.Duration
	PID, TID int

	IP           uint64 // Sample
	Period       uint64
	Branches     []byte // struct perf_branch_entry records, newest first
	Chain        []byte // the kernel's call chain: addresses, innermost first, with marks between its parts
	Registers    []byte // of user space
	RegisterMask uint64
	Stack        []byte // from the stack pointer up

	ParentPID, ParentTID int    // Fork
	Synthetic            bool   // Fork: perf wrote the record for a process that was already running
	Lost                 uint64 // Lost
	Text                 []byte // the thread's name, or the mapping's path

	Code    bool // Map
	mapping addrspace.Mapping
	buildID []byte
}

// Mapping returns the mapping that a Map record announces.
func (r *Record) Mapping() addrspace.Mapping {
	m := r.mapping
	m.Path, m.BuildID = string(r.Text), hex.EncodeToString(r.buildID)
	return m
}

func (r *Record) decodeMap(f *fields, second bool, misc uint16) {
	r.Kind = Map
	r.PID, r.TID = f.id(), f.id()
	r.mapping.Start = f.Uint64()
	r.mapping.End = r.mapping.Start + f.Uint64()
	r.mapping.Offset = f.Uint64()
	r.Code = misc&unix.PERF_RECORD_MISC_MMAP_DATA == 0
	if second {
		if misc&unix.PERF_RECORD_MISC_MMAP_BUILD_ID != 0 {
			size := f.Uint32() & 0xff
			id := f.Take(20)
			r.buildID = id[:min(len(id), int(size))]
		} else {
			r.mapping.Device = unix.Mkdev(f.Uint32(), f.Uint32())
			r.mapping.Inode = f.Uint64()
			f.skip(1) // the inode's generation
		}
		r.mapping.Writable = f.Uint32()&unix.PROT_WRITE != 0
		f.Uint32() // the flags
	}
	r.Text = f.text()
}

// fields reads the body of a record.
type fields struct{ field.Cursor }

func (f *fields) id() int { return int(int32(f.Uint32())) }

// array takes count elements, each of the given number of 64-bit values. No record exceeds 64 KiB, so capping
// count there prevents overflow and loses nothing.
func (f *fields) array(count, values uint64) []byte {
	return f.Take(min(count, 1<<16) * values * 8)
}

func (f *fields) skip(values uint64) { f.array(values, 1) }

func (f *fields) text() []byte {
	text, _, _ := bytes.Cut(f.Rest, []byte{0})
	return text
}

// SetTick fills in a tick from a sample's call chain, registers and stack. It uses thread as storage.
func (r *Record) SetTick(tick *encode.Tick, thread *unwind.Thread, arch *unwind.Arch) {
	tick.SetChain(r.Chain)
	if tick.Thread = nil; len(r.Registers) > 0 && arch != nil && (len(r.Stack) > 0 || len(tick.User) == 0) {
		*thread, tick.Thread = unwind.Thread{}, thread
		thread.SetFromPerf(arch, r.RegisterMask, r.Registers)
		thread.Stack[0] = unwind.Region{Start: thread.SP(arch), Bytes: r.Stack}
	}
}

// Keep moves the record's slices to the end of a buffer, which it returns.
func (r *Record) Keep(buffer []byte) []byte {
	for _, part := range [...]*[]byte{&r.Text, &r.Branches, &r.Chain, &r.Registers, &r.Stack, &r.buildID} {
		start := len(buffer)
		buffer = append(buffer, *part...)
		*part = buffer[start:]
	}
	return buffer
}
