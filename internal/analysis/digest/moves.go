package digest

import (
	"iter"
	"math/bits"

	"phased/word"
)

// A Move is a transfer of control, with the source of the transfer that followed it.
type Move struct {
	From, To Place
	Next     Place // the source of the following transfer, or Nowhere
	Count    int64 // how often it was seen
	Kind     word.Kind
	Taken    bool
}

// Moves counts moves. A sample has tens of them, and a Go map would take several times the time and the memory.
type Moves struct {
	blocks []*[movesInBlock]Move // in order of first sight; in blocks, so that growing copies none
	count  uint32
	slots  []uint32 // a hash table of their indexes plus one, probed linearly, and never more than half full
}

const movesInBlock = 256

func (ms *Moves) at(index uint32) *Move { return &ms.blocks[index/movesInBlock][index%movesInBlock] }

// All yields each distinct move.
func (ms *Moves) All() iter.Seq[*Move] {
	return func(yield func(*Move) bool) {
		for i := range ms.count {
			if !yield(ms.at(i)) {
				return
			}
		}
	}
}

func (ms *Moves) add(from, to, next Place, kind word.Kind, taken bool) {
	if 2*int(ms.count) >= len(ms.slots) {
		ms.grow()
	}
	i := ms.home(from, to, next)
	for ; ms.slots[i] != 0; i = ms.after(i) {
		if m := ms.at(ms.slots[i] - 1); m.From == from && m.To == to && m.Next == next && m.Kind == kind && m.Taken == taken {
			m.Count++
			return
		}
	}
	if ms.count%movesInBlock == 0 {
		ms.blocks = append(ms.blocks, new([movesInBlock]Move))
	}
	*ms.at(ms.count) = Move{from, to, next, 1, kind, taken}
	ms.count++
	ms.slots[i] = ms.count
}

// home returns the slot at which the search for a move begins.
func (ms *Moves) home(from, to, next Place) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(uint64(from*goldenRatio+to)*goldenRatio+uint64(next), goldenRatio)
	return (high ^ low) & uint64(len(ms.slots)-1)
}

func (ms *Moves) after(slot uint64) uint64 { return (slot + 1) & uint64(len(ms.slots)-1) }

func (ms *Moves) grow() {
	ms.slots = make([]uint32, max(2*movesInBlock, 2*len(ms.slots)))
	for index := range ms.count {
		m := ms.at(index)
		i := ms.home(m.From, m.To, m.Next)
		for ms.slots[i] != 0 {
			i = ms.after(i)
		}
		ms.slots[i] = index + 1
	}
}
