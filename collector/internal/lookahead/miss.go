package lookahead

import "phased/collector/internal/lookahead/micro"

// Code is the code of one process.
type Code interface {
	// Read returns how many bytes it read, which is short at the end of the mapping.
	Read(address uint64, buf []byte) int
	// Function returns the bounds of the function round an address, if they are known.
	Function(address uint64) (start, end uint64, ok bool)
	// Volatile reports whether the code at an address may be rewritten without notice.
	Volatile(address uint64) bool
}

const (
	maxFunction    = 64 << 10 // bytes translated at once for the sake of one miss
	maxNeighbour   = 2 << 10  // the same, for a function that a miss only leads to
	window         = 512      // bytes translated where a whole function is not
	volatileWindow = 256      // aligned; each sample that enters one pays to check it

	// What one miss may spend on the code that it leads to.
	extraUnits        = 12
	extraInstructions = 512
)

// Translate answers a miss. It translates the code round the address, and a little of what that code
// calls or jumps to. It costs next to nothing if the miss has already been answered.
func (c *Cache) Translate(space uint16, code Code, address uint64) {
	function, neighbour := uint64(maxFunction), uint64(maxNeighbour)
	// The cold parts of a large program's functions would keep pushing its hot code out.
	if c.taken[space] > cap(c.ops)/2 {
		function, neighbour = window, window
	}
	if c.isFresh(space, code, address) || !c.translateRound(space, code, address, function) {
		return
	}
	c.pending = c.pending[:0]
	c.queueExits(address)
	units, instructions := 0, 0
	for i := 0; i < len(c.pending) && units < extraUnits && instructions < extraInstructions; i++ {
		next := c.pending[i]
		if c.has(space, next) {
			continue
		}
		units++
		if c.translateRound(space, code, next, neighbour) {
			instructions += len(c.unit.starts)
			c.queueExits(next)
		}
	}
}

// queueExits puts first the exits that follow the address, as the likeliest to be needed.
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

func (c *Cache) has(space uint16, address uint64) bool {
	_, ok := c.table.find(key(space, address))
	return ok
}

func (c *Cache) isFresh(space uint16, code Code, address uint64) bool {
	at, ok := c.table.find(key(space, address))
	if !ok || at.guard == 0 {
		return ok
	}
	guard := *c.ops[at.guard].Guard()
	start, size := guard.Span()
	text := c.unit.read(code, start, size)
	return len(text) == size && micro.NewGuard(start, text) == guard
}

// translateRound installs the function round an address if it is within limit, or else a window.
func (c *Cache) translateRound(space uint16, code Code, address, limit uint64) bool {
	if address >= 1<<micro.AddressBits-2*maxFunction {
		return false
	}
	never := func(uint64) bool { return false }
	translate := func(start, end uint64, guarded bool, covered func(uint64) bool) bool {
		ok := c.unit.translate(code, start, end, guarded, covered)
		if ok {
			c.install(space)
		}
		return ok
	}
	if code.Volatile(address) {
		return translate(address, address&^(volatileWindow-1)+volatileWindow, true, never)
	}
	start, end, ok := code.Function(address)
	if ok && end-start <= limit && !c.whole[key(space, start)] {
		done := translate(start, end, false, never)
		c.whole[key(space, start)] = true
		if done && c.has(space, address) {
			return true
		}
	}
	return translate(address, address+window, false, func(next uint64) bool { return c.has(space, next) })
}
