// Package field reads the fields of binary formats whose bytes are not trusted.
package field

import "encoding/binary"

// A Cursor reads little-endian fields in order. Past the end it returns zeros and sets Short, so a parser needs at
// most one check for a truncated record.
type Cursor struct {
	Rest  []byte
	Short bool
}

// Take returns the next n bytes, or nil if there are fewer.
func (c *Cursor) Take(n uint64) []byte {
	if n > uint64(len(c.Rest)) {
		c.Rest, c.Short = nil, true
		return nil
	}
	taken := c.Rest[:n]
	c.Rest = c.Rest[n:]
	return taken
}

var zeros [8]byte

// fixed is like Take for at most eight bytes, but returns zeros instead of nil.
func (c *Cursor) fixed(n uint64) []byte {
	if b := c.Take(n); b != nil {
		return b
	}
	return zeros[:]
}

// Uint8 reads a byte.
func (c *Cursor) Uint8() uint8 { return c.fixed(1)[0] }

// Uint16 reads two bytes.
func (c *Cursor) Uint16() uint16 { return binary.LittleEndian.Uint16(c.fixed(2)) }

// Uint32 reads four bytes.
func (c *Cursor) Uint32() uint32 { return binary.LittleEndian.Uint32(c.fixed(4)) }

// Uint64 reads eight bytes.
func (c *Cursor) Uint64() uint64 { return binary.LittleEndian.Uint64(c.fixed(8)) }

// Uvarint reads an unsigned LEB128 number. It can also be used to skip a signed one.
func (c *Cursor) Uvarint() uint64 {
	value, n := binary.Uvarint(c.Rest)
	if n <= 0 {
		c.Rest, c.Short = nil, true
		return 0
	}
	c.Rest = c.Rest[n:]
	return value
}

// Varint reads what [binary.AppendVarint] writes.
func (c *Cursor) Varint() int64 {
	zigzag := c.Uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Sized reads a length as a Uvarint, and then returns that many bytes.
func (c *Cursor) Sized() []byte { return c.Take(c.Uvarint()) }

// Sleb reads a signed LEB128 number.
func (c *Cursor) Sleb() (value int64) {
	for shift := 0; ; {
		b := c.Uint8()
		value |= int64(b&0x7f) << shift
		if shift += 7; b&0x80 == 0 {
			return value - int64(b>>6&1)<<shift
		}
	}
}
