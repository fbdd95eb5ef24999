package lookahead

import (
	"phased/collector/internal/lookahead/micro"
	"phased/internal/isa"
)

// Code is the code of one process.
type Code interface {
	isa.Code
	// Function returns the bounds of the function that contains an address, if they are known.
	Function(address uint64) (start, end uint64, ok bool)
	// Volatile reports whether the code at an address may be rewritten without notice.
	Volatile(address uint64) bool
}

const (
	maxFunction    = 64 << 10 // the largest function, in bytes, that is translated whole for a miss in it
	maxNeighbour   = 2 << 10  // the largest that is translated whole because missed code leads to it
	window         = 512      // bytes translated when the whole function is not
	volatileWindow = 256      // an aligned block of volatile code; small, since samples must checksum it

	// These limit how much of the code that a miss leads to is translated with it.
	extraUnits        = 12
	extraInstructions = 512
)

// Translate translates the code around a missed address, and a little of what that code calls or jumps to. It returns
// at once if the address already has a valid translation.
func (c *Cache) Translate(codeID uint16, code Code, address uint64) {
	if c.isTranslated(codeID, code, address) {
		return
	}
	// The cold code of a large program would keep pushing its hot code out.
	if c.taken[codeID] > cap(c.ops)/2 {
		c.translateAround(codeID, code, address, window)
		return
	}
	if !c.translateAround(codeID, code, address, maxFunction) {
		return
	}
	c.pending = c.pending[:0]
	c.queueExits(address)
	units, instructions := 0, 0
	for i := 0; i < len(c.pending) && units < extraUnits && instructions < extraInstructions; i++ {
		next := c.pending[i]
		if c.has(codeID, next) {
			continue
		}
		units++
		if c.translateAround(codeID, code, next, maxNeighbour) {
			instructions += len(c.unit.starts)
			c.queueExits(next)
		}
	}
}

// queueExits queues the destinations of the last unit's exits. Exits after address come first, as the likeliest.
func (c *Cache) queueExits(address uint64) {
	op, _ := c.unit.find(address)
	for _, follows := range [...]bool{true, false} {
		for _, exit := range c.unit.exits {
			if exit.op >= op == follows {
				c.pending = append(c.pending, exit.address)
			}
		}
	}
}

func (c *Cache) has(codeID uint16, address uint64) bool {
	_, ok := c.table.find(key(codeID, address))
	return ok
}

func (c *Cache) isTranslated(codeID uint16, code Code, address uint64) bool {
	at, ok := c.table.find(key(codeID, address))
	if !ok || at.checksum == 0 {
		return ok
	}
	checksum := *c.ops[at.checksum].Checksum()
	start, size := checksum.Span()
	text := c.unit.read(code, start, size)
	return len(text) == size && micro.NewChecksum(start, text) == checksum
}

// translateAround installs the function that contains address if it has at most limit bytes, or else a window.
func (c *Cache) translateAround(codeID uint16, code Code, address, limit uint64) bool {
	if address >= 1<<micro.AddressBits-2*maxFunction {
		return false
	}
	never := func(uint64) bool { return false }
	translate := func(start, end uint64, volatile bool, covered func(uint64) bool) bool {
		ok := c.unit.translate(code, start, end, volatile, covered)
		if ok {
			c.install(codeID)
		}
		return ok
	}
	if code.Volatile(address) {
		return translate(address, address&^(volatileWindow-1)+volatileWindow, true, never)
	}
	start, end, ok := code.Function(address)
	if ok && end-start <= limit && !c.whole[key(codeID, start)] {
		done := translate(start, end, false, never)
		c.whole[key(codeID, start)] = true
		if done && c.has(codeID, address) {
			return true
		}
	}
	return translate(address, address+window, false, func(next uint64) bool { return c.has(codeID, next) })
}
