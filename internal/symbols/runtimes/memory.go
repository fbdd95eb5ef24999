package runtimes

import "encoding/binary"

// Memory is a process's memory. [addrspace.Space] is one, and tests make up others.
type Memory interface {
	// ReadData fills buf, and reports whether it could.
	ReadData(address uint64, buf []byte) bool
}

// Fields are a copy of part of a process's memory. A field that lies outside them is zero.
type Fields []byte

// Read copies so many bytes. It returns nil if it cannot.
func Read(m Memory, address uint64, size int) Fields {
	if f := make(Fields, size); m.ReadData(address, f) {
		return f
	}
	return nil
}

// Uint64 returns the field at an offset.
func (f Fields) Uint64(offset int) uint64 {
	var field [8]byte
	if offset >= 0 && offset < len(f) {
		copy(field[:], f[offset:])
	}
	return binary.LittleEndian.Uint64(field[:])
}

// Uint32 returns the field at an offset.
func (f Fields) Uint32(offset int) uint32 { return uint32(f.Uint64(offset)) }

// Uint16 returns the field at an offset.
func (f Fields) Uint16(offset int) uint16 { return uint16(f.Uint64(offset)) }
