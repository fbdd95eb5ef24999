package detector

import (
	"math/bits"

	"phased/word"
)

// chunkOverlap is what a chunk has in common with the one before it.
type chunkOverlap struct {
	words           int // the sum over words of the lesser count
	distinct        int // words in both
	distinctInLater int
}

// chunkCounts counts the words of the present chunk beside those of the one before.
//
// It is a hash table that outlives the chunks: a profile repeats itself, so nearly every word finds
// its slot waiting, and costs one probe and one increment. Words that have fallen out of use are
// dropped when the table fills.
type chunkCounts struct {
	slots    []wordCount // a power of two of them, probed linearly
	occupied int
	chunk    uint64 // the present one's number

	present  []uint32 // its first distinct entries are the slots of the present chunk's words
	distinct int
}

type wordCount struct {
	word     word.Word
	occupied bool
	count    int    // in the present chunk
	earlier  int    // in the last whole chunk that had the word
	follower uint64 // the number of the chunk after that one
}

// The table is kept sparse, because a second probe costs a mispredicted branch.
const (
	minWordSlots    = 1 << 10
	slotsForOneWord = 4
)

func newChunkCounts() chunkCounts {
	c := chunkCounts{chunk: 1}
	c.rebuild()
	return c
}

func (c *chunkCounts) add(words []word.Word) {
	for len(words) > 0 {
		if words = c.addKnown(words); len(words) > 0 {
			if c.occupied >= len(c.slots)/slotsForOneWord {
				c.rebuild()
			}
			c.insert(wordCount{word: words[0], occupied: true})
		}
	}
}

// addKnown counts words up to the first that has no slot, and returns the rest.
func (c *chunkCounts) addKnown(words []word.Word) []word.Word {
	slots, present, distinct := c.slots, c.present, c.distinct
	for n, w := range words {
		i := findWord(slots, w)
		slot := &slots[i]
		if !slot.occupied {
			c.distinct = distinct
			return words[n:]
		}
		present[distinct] = i // written in any case, so that the test below needs no branch
		if slot.count == 0 {
			distinct++
		}
		slot.count++
	}
	c.distinct = distinct
	return nil
}

// endChunk compares the present chunk with the one before, and begins the next.
func (c *chunkCounts) endChunk() chunkOverlap {
	o := chunkOverlap{distinctInLater: c.distinct}
	for _, i := range c.present[:c.distinct] {
		slot := &c.slots[i]
		earlier := slot.earlier
		if slot.follower != c.chunk {
			earlier = 0
		}
		o.words += min(earlier, slot.count)
		o.distinct += min(earlier, 1)
		slot.count, slot.earlier, slot.follower = 0, slot.count, c.chunk+1
	}
	c.chunk, c.distinct = c.chunk+1, 0
	return o
}

// findWord returns the slot that holds w, or else the empty one where it belongs.
func findWord(slots []wordCount, w word.Word) uint32 {
	const goldenRatio = 0x9e3779b97f4a7c15
	mask := uint32(len(slots) - 1)
	mixed := uint64(w) * goldenRatio
	i := uint32((mixed^mixed>>32)*goldenRatio>>32) & mask
	for slots[i].word != w && slots[i].occupied {
		i = (i + 1) & mask
	}
	return i
}

func (c *chunkCounts) insert(count wordCount) {
	i := findWord(c.slots, count.word)
	c.slots[i] = count
	c.occupied++
	if count.count > 0 {
		c.present[c.distinct] = i
		c.distinct++
	}
}

// rebuild keeps the words of the two chunks, in a table with room for at least as many again.
func (c *chunkCounts) rebuild() {
	var live []wordCount
	for _, slot := range c.slots {
		if slot.count > 0 || slot.follower == c.chunk {
			live = append(live, slot)
		}
	}
	size := max(minWordSlots, 1<<bits.Len(uint(2*slotsForOneWord*len(live))))
	if size > len(c.slots) {
		c.slots, c.present = make([]wordCount, size), make([]uint32, size/slotsForOneWord+1)
	} else {
		clear(c.slots)
	}
	c.occupied, c.distinct = 0, 0
	for _, count := range live {
		c.insert(count)
	}
}
