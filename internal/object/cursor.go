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
