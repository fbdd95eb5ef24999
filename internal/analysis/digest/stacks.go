package digest

import (
	"encoding/binary"

	"phased/word"
	"phased/word/profile"
)

// CutShort is the name of the frame that stands for the unknown callers of a stack that is not whole.
const CutShort = "[cut short]"

// A Stack is what some samples have in common. [Stacks.FramesOf] gives its frames.
type Stack struct {
	Chain  int   // the index of its frames
	At     Place // the sampled instruction, or Nowhere
	End    profile.StackEnd
	Thread profile.Thread
	Kind   profile.WaitKind // empty for a sample
}

// Stacks keeps each distinct chain of frames once.
type Stacks struct {
	// Frames are the functions seen on stacks, after CutShort. Native ones have no Start, so that a function is the
	// same whether it was inlined or not.
	Frames []word.Method
	// HasStacks is false for a profile that knows no callers.
	HasStacks bool

	methods      *word.Table
	frameIndexes map[word.Method]uint32
	byNumber     []numberedFrame
	chains       []string // each holds indexes of frames as varints, innermost first
	chainIndexes map[string]int
	buffer       []byte
}

type numberedFrame struct {
	index   uint32
	version uint32 // of the method's number, plus one so that 0 means unknown
}

func newStacks(methods *word.Table) Stacks {
	return Stacks{
		Frames: []word.Method{{Function: CutShort}}, methods: methods,
		frameIndexes: map[word.Method]uint32{}, byNumber: make([]numberedFrame, 1<<16), chainIndexes: map[string]int{},
	}
}

// stackOf returns a sample's stack. If the sample has no frames, the sampled function is its only one.
func (ss *Stacks) stackOf(s *profile.Sample) Stack {
	frames := s.Frames
	if len(frames) == 0 {
		frames = []uint16{s.At.Method()}
	}
	ss.HasStacks = ss.HasStacks || s.StackEnd != profile.NoStack || len(frames) > 1
	return Stack{Chain: ss.chainOf(frames), At: Nowhere, End: s.StackEnd, Thread: s.Thread}
}

func (ss *Stacks) chainOf(frames []uint16) int {
	ss.buffer = ss.buffer[:0]
	for _, number := range frames {
		ss.buffer = binary.AppendUvarint(ss.buffer, uint64(ss.frame(number)))
	}
	index, known := ss.chainIndexes[string(ss.buffer)]
	if !known {
		index, ss.chains = len(ss.chains), append(ss.chains, string(ss.buffer))
		ss.chainIndexes[ss.chains[index]] = index
	}
	return index
}

func (ss *Stacks) frame(number uint16) uint32 {
	known := &ss.byNumber[number]
	if version := ss.methods.Version(number) + 1; known.version != version {
		function := ss.methods.Named(number)
		if function.Origin == word.Native {
			function.Start, function.Part = 0, 0
		}
		if ss.frameIndexes[function] == 0 {
			ss.frameIndexes[function], ss.Frames = uint32(len(ss.Frames)), append(ss.Frames, function)
		}
		*known = numberedFrame{ss.frameIndexes[function], version}
	}
	return known.index
}

// FramesOf returns the indexes of a stack's frames, innermost first. The last is CutShort if the stack is not whole.
func (ss *Stacks) FramesOf(stack Stack) []int {
	chain := []byte(ss.chains[stack.Chain])
	frames := make([]int, 0, len(chain)+1)
	for len(chain) > 0 {
		index, size := binary.Uvarint(chain)
		frames, chain = append(frames, int(index)), chain[size:]
	}
	if ss.HasStacks && stack.End != profile.Whole {
		frames = append(frames, 0)
	}
	return frames
}

// WaitingFunction returns the function by which a waiting stack is known.
func (ss *Stacks) WaitingFunction(stack Stack) string {
	var frames []word.Method
	for _, index := range ss.FramesOf(stack) {
		if index != 0 {
			frames = append(frames, ss.Frames[index])
		}
	}
	return profile.WaitingFunction(frames)
}
