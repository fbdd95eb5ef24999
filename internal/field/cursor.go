// Package field reads the fields of binary formats whose bytes are not trusted.
package field

import "encoding/binary"

// A Cursor reads little-endian fields in order. Past the end it gives zeros and sets Short, so a
// parser needs one check for a record that is cut short, or none.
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

// Uint8 reads a byte.
func (c *Cursor) Uint8() uint8 {
	if b := c.Take(1); b != nil {
		return b[0]
	}
	return 0
}

// Uint16 reads two bytes.
func (c *Cursor) Uint16() uint16 {
	if b := c.Take(2); b != nil {
		return binary.LittleEndian.Uint16(b)
	}
	return 0
}

// Uint32 reads four bytes.
func (c *Cursor) Uint32() uint32 {
	if b := c.Take(4); b != nil {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

// Uint64 reads eight bytes.
func (c *Cursor) Uint64() uint64 {
	if b := c.Take(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Uvarint reads an unsigned LEB128 number. It also passes over a signed one.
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

// Sized reads a Uvarint, and returns so many bytes.
func (c *Cursor) Sized() []byte { return c.Take(c.Uvarint()) }
