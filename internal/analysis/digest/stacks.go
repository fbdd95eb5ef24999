package digest

import (
	"encoding/binary"
	"slices"

	"phased/word"
	"phased/word/profile"
)

// CutShort is the name of the frame that stands for the unknown callers of a stack that is not whole.
const CutShort = "[cut short]"

// A Stack is what some samples have in common. [Stacks.FramesOf] gives its frames.
type Stack struct {
	Chain int   // the index of its frames
	At    Place // the sampled instruction, or Nowhere
	*Setting
}

// A Setting is the part of a stack that many have in common. A digest keeps each once, so a Stack is quick to hash.
type Setting struct {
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
	frameIndexes map[fingerprint]uint32
	byNumber     []numberedFrame
	chains       []string // each holds indexes of frames in four bytes each, innermost first
	chainIndexes map[string]int
	listed       int // the frames in all chains
	buffer       []byte
	byID         []identified // a cache
	settings     map[Setting]*Setting
	lastSetting  *Setting
}

type identified struct {
	id      uint64 // see [profile.Sample.StackID]
	chain   int
	setting *Setting
}

const (
	cachedIDs = 1 << 17
	// A trace shares the outer frames of its stacks, so a small one can hold a great many. Once the chains have
	// maxListed frames, a new one keeps only its innermost keptFrames.
	maxListed, keptFrames = 1 << 26, 16
)

type numberedFrame struct {
	index   uint32
	version uint32 // of the method's number, plus one so that 0 means unknown
}

func newStacks(methods *word.Table) Stacks {
	return Stacks{
		Frames: []word.Method{{Function: CutShort}}, methods: methods,
		frameIndexes: map[fingerprint]uint32{}, byNumber: make([]numberedFrame, 1<<16), chainIndexes: map[string]int{},
		settings: map[Setting]*Setting{}, byID: make([]identified, cachedIDs),
	}
}

// stackOf returns a sample's stack. If the sample has no frames, the sampled function is its only one.
func (ss *Stacks) stackOf(s *profile.Sample) Stack {
	known := &ss.byID[s.StackID%cachedIDs]
	if s.StackID == 0 || known.id != s.StackID {
		frames := s.Frames
		if len(frames) == 0 {
			frames = []uint16{s.At.Method()}
		}
		ss.HasStacks = ss.HasStacks || s.StackEnd != profile.NoStack || len(frames) > 1
		chain, end := ss.chainOf(frames, s.StackEnd)
		*known = identified{s.StackID, chain, ss.setting(Setting{End: end, Thread: s.Thread})}
	}
	return Stack{known.chain, Nowhere, known.setting}
}

func (ss *Stacks) setting(s Setting) *Setting {
	if ss.lastSetting == nil || *ss.lastSetting != s {
		if ss.lastSetting = ss.settings[s]; ss.lastSetting == nil {
			ss.lastSetting = new(s)
			ss.settings[s] = ss.lastSetting
		}
	}
	return ss.lastSetting
}

// chainOf returns the index of some frames, and how that chain ends.
func (ss *Stacks) chainOf(frames []uint16, end profile.StackEnd) (int, profile.StackEnd) {
	chain := ss.buffer[:0]
	for _, number := range frames {
		known := &ss.byNumber[number]
		if version := ss.methods.Version(number) + 1; known.version != version {
			*known = numberedFrame{ss.frame(number), version}
		}
		chain = binary.LittleEndian.AppendUint32(chain, known.index)
	}
	ss.buffer = chain
	index, known := ss.chainIndexes[string(ss.buffer)]
	if !known && ss.listed >= maxListed && len(frames) > keptFrames {
		return ss.chainOf(frames[:keptFrames], profile.TooDeep)
	}
	if !known {
		ss.listed += len(frames)
		index, ss.chains = len(ss.chains), append(ss.chains, string(ss.buffer))
		ss.chainIndexes[ss.chains[index]] = index
	}
	return index, end
}

func (ss *Stacks) frame(number uint16) uint32 {
	function := ss.methods.Named(number)
	if function.Origin == word.Native {
		function.Start, function.Part = 0, 0
	}
	key := fingerprintOf(function)
	index, known := ss.frameIndexes[key]
	if !known {
		index, ss.Frames = uint32(len(ss.Frames)), append(ss.Frames, function)
		ss.frameIndexes[key] = index
	}
	return index
}

// FramesOf returns the indexes of a stack's frames, innermost first. The last is CutShort if the stack is not whole.
func (ss *Stacks) FramesOf(stack Stack) []int {
	chain := []byte(ss.chains[stack.Chain])
	frames := make([]int, 0, len(chain)/4+1)
	for index := range slices.Chunk(chain, 4) {
		frames = append(frames, int(binary.LittleEndian.Uint32(index)))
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
