package object

import "phased/internal/field"

// A cursor reads the fields of one image, some of which are as wide as its addresses.
type cursor struct {
	field.Cursor
	wordSize uint64
}

func (im *image) cursor(data []byte) cursor { return cursor{field.Cursor{Rest: data}, im.wordSize} }

func (c *cursor) skip(n uint64) { c.Take(n) }

func (c *cursor) word() uint64 {
	if c.wordSize == 4 {
		return uint64(c.Uint32())
	}
	return c.Uint64()
}

// leb128 reads a number of variable length. Unlike Uvarint it gets past a negative one of ten bytes.
func (c *cursor) leb128() (value uint64) {
	for shift, more := 0, true; more && shift < 70; shift += 7 {
		b := c.Uint8()
		value, more = value|uint64(b&0x7f)<<shift, b&0x80 != 0
	}
	return value
}
