package detector

import (
	"math/bits"
	"slices"

	"phased/word"
)

// chunkOverlap is what a chunk has in common with the one before it.
type chunkOverlap struct {
	words           int // the sum over words of the lesser count
	distinct        int // words in both
	distinctInLater int
}

func (o chunkOverlap) similarity(model Model, chunkSize int) float64 {
	if model == Unweighted {
		return float64(o.distinct) / float64(o.distinctInLater)
	}
	return float64(o.words) / float64(chunkSize)
}

// chunkCounts counts the words of the present chunk beside those of the one before.
//
// It is a hash table that outlives the chunks: a profile repeats itself, so nearly every word finds
// its slot waiting, and costs one probe and one increment. Words that have fallen out of use are
// dropped when the table fills.
type chunkCounts struct {
	slots    []wordCount // a power of two of them, probed linearly
	occupied int
	added    int // words since the table was last rebuilt

	// The slots of the words in the two chunks. Both have room for every occupied slot.
	present, earlier []uint32
}

type wordCount struct {
	key            uint64 // the word plus one; zero in an empty slot
	count, earlier int
}

// The table is kept sparse, because a second probe costs a mispredicted branch.
const (
	minWordSlots    = 1 << 14
	slotsForOneWord = 4
	// After this many words for each slot the table is rebuilt, so that the words now commonest take one probe.
	rebuildAfter = 64
)

func newChunkCounts() chunkCounts {
	var c chunkCounts
	c.rebuild()
	return c
}

func (c *chunkCounts) add(words []word.Word) {
	if c.added += len(words); c.added > rebuildAfter*len(c.slots) {
		c.rebuild()
	}
	for len(words) > 0 {
		if words = words[c.addAtHome(words):]; len(words) > 0 {
			c.addCount(uint64(words[0])+1, 1)
			words = words[1:]
		}
	}
}

// addPresent adds the present chunk of a smaller size.
func (c *chunkCounts) addPresent(smaller *chunkCounts) {
	for _, from := range smaller.present {
		c.addCount(smaller.slots[from].key, smaller.slots[from].count)
	}
}

func (c *chunkCounts) addCount(key uint64, count int) {
	i, found := findSlot(c.slots, key)
	if !found {
		c.admit(wordCount{key: key, count: count})
		return
	}
	if c.slots[i].count == 0 {
		c.present = append(c.present, uint32(i))
	}
	c.slots[i].count += count
}

func (c *chunkCounts) admit(w wordCount) {
	if c.occupied >= len(c.slots)/slotsForOneWord {
		c.rebuild()
	}
	c.insert(w)
}

// addAtHome counts words up to the first that is not in its home slot, and returns how many it counted.
func (c *chunkCounts) addAtHome(words []word.Word) int {
	slots, distinct := c.slots, len(c.present)
	present, shift := c.present[:cap(c.present)], shiftFor(slots)
	for n, w := range words {
		i := (uint64(w) + 1) * golden >> shift
		slot := &slots[i]
		if slot.key != uint64(w)+1 {
			c.present = present[:distinct]
			return n
		}
		if slot.count++; slot.count == 1 {
			present[distinct] = uint32(i)
			distinct++
		}
	}
	c.present = present[:distinct]
	return len(words)
}

// endChunk compares the present chunk with the one before, and begins the next.
func (c *chunkCounts) endChunk() chunkOverlap {
	slots, words, distinct := c.slots, 0, 0
	for _, i := range c.earlier {
		slot := &slots[i]
		words += min(slot.earlier, slot.count)
		distinct += min(slot.count, 1)
		slot.earlier = 0
	}
	for _, i := range c.present {
		slot := &slots[i]
		slot.count, slot.earlier = 0, slot.count
	}
	c.present, c.earlier = c.earlier[:0], c.present
	return chunkOverlap{words, distinct, len(c.earlier)}
}

// shiftFor returns the shift that turns a hash into a word's home, the first slot to try.
func shiftFor(slots []wordCount) int { return bits.LeadingZeros64(uint64(len(slots)-1)) & 63 }

// findSlot returns the slot that holds key, or else the empty one where it belongs.
func findSlot(slots []wordCount, key uint64) (i uint64, found bool) {
	i = key * golden >> shiftFor(slots)
	for slots[i].key != key {
		if slots[i].key == 0 {
			return i, false
		}
		i = (i + 1) & uint64(len(slots)-1)
	}
	return i, true
}

func (c *chunkCounts) insert(w wordCount) {
	i, _ := findSlot(c.slots, w.key)
	c.slots[i] = w
	c.occupied++
	if w.count > 0 {
		c.present = append(c.present, uint32(i))
	}
	if w.earlier > 0 {
		c.earlier = append(c.earlier, uint32(i))
	}
}

// rebuild keeps the words of the two chunks, in a table with room for at least as many again.
func (c *chunkCounts) rebuild() {
	live := make([]wordCount, 0, c.occupied)
	for _, i := range c.present {
		live = append(live, c.slots[i])
	}
	for _, i := range c.earlier {
		if c.slots[i].count == 0 {
			live = append(live, c.slots[i])
		}
	}
	if size := max(minWordSlots, 1<<bits.Len(uint(2*slotsForOneWord*len(live)))); size > len(c.slots) {
		room := size/slotsForOneWord + 1
		c.slots, c.present, c.earlier = make([]wordCount, size), make([]uint32, room), make([]uint32, room)
	}
	clear(c.slots)
	if c.added > len(c.slots) { // fewer words would not repay the sorting
		slices.SortFunc(live, func(a, b wordCount) int { return b.count + b.earlier - a.count - a.earlier })
	}
	c.occupied, c.added, c.present, c.earlier = 0, 0, c.present[:0], c.earlier[:0]
	for _, w := range live {
		c.insert(w)
	}
}
