package addrspace

import "phased/word"

const (
	minCachedWords = 1 << 7
	maxCachedWords = 1 << 14
)

type cachedWord struct {
	address uint64
	word    word.Word
	frame   *frame // nil until a stack has had the address
	version uint32 // the table's version of the word's method number; zero in an empty slot
}

// A wordCache remembers the words of recent addresses. It starts empty and grows with its misses,
// since most processes are seldom sampled.
type wordCache struct {
	slots  []cachedWord // the length is a power of two
	misses int          // since the cache was last empty
}

// slot returns the one place where the address may be, or nil if there is none yet.
func (c *wordCache) slot(address uint64) *cachedWord {
	if len(c.slots) == 0 {
		return nil
	}
	const goldenRatio = 0x9e3779b97f4a7c15
	return &c.slots[address*goldenRatio>>32*uint64(len(c.slots))>>32]
}

func (c *wordCache) put(w cachedWord) {
	if c.misses >= len(c.slots)/2 && len(c.slots) < maxCachedWords {
		c.slots, c.misses = make([]cachedWord, max(2*len(c.slots), minCachedWords)), 0
	}
	c.misses++
	*c.slot(w.address) = w
}

func (c *wordCache) clear() {
	if c.misses > 0 {
		clear(c.slots)
		c.misses = 0
	}
}
