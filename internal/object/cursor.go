package object

import "encoding/binary"

// A cursor reads little-endian fields in order. Past the end it gives zeros, so a parser needs no
// check of its own for a record that is cut short.
type cursor struct {
	rest     []byte
	wordSize int
}

func (im *image) cursor(data []byte) cursor { return cursor{data, im.wordSize} }

// take returns the next n bytes, or nil if there are fewer.
func (c *cursor) take(n int) []byte {
	if n < 0 || n > len(c.rest) {
		c.rest = nil
		return nil
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) skip(n int) { c.take(n) }

func (c *cursor) uint8() uint8 {
	if b := c.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (c *cursor) uint16() uint16 {
	if b := c.take(2); b != nil {
		return le.Uint16(b)
	}
	return 0
}

func (c *cursor) uint32() uint32 {
	if b := c.take(4); b != nil {
		return le.Uint32(b)
	}
	return 0
}

func (c *cursor) uint64() uint64 {
	if b := c.take(8); b != nil {
		return le.Uint64(b)
	}
	return 0
}

// word reads a field that is as wide as an address.
func (c *cursor) word() uint64 {
	if c.wordSize == 4 {
		return uint64(c.uint32())
	}
	return c.uint64()
}

// leb128 reads an unsigned LEB128 number, or passes over a signed one.
func (c *cursor) leb128() uint64 {
	value, n := binary.Uvarint(c.rest)
	c.skip(n)
	return value
}
