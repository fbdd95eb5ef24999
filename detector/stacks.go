package detector

import (
	"slices"

	"phased/word/profile"
)

// A Thread names the thread that a sample fell on.
type Thread struct{ Name, Process string }

// A stack is a call stack and its thread. Samples that have the same one share it.
type stack struct {
	frames  []*function // innermost first
	buckets []uint16    // of the frames, each once
	thread  Thread
}

const cachedStacks = 4096

// stack returns nil for a sample that has none.
func (fs *functions) stack(s *Sample) *stack {
	if len(s.Frames) == 0 {
		return nil
	}
	fs.frames = fs.frames[:0]
	key := stackKey{thread: s.Thread}
	for _, number := range s.Frames {
		f := fs.byMethod(number)
		// How deep a function has called itself is of no interest.
		if len(fs.frames) == 0 || fs.frames[len(fs.frames)-1] != f {
			fs.frames, key.hash = append(fs.frames, f), (key.hash^key.hash>>29+f.seed)*golden
		}
	}
	known := fs.stacks[key]
	if known == nil {
		if fs.stacks == nil || len(fs.stacks) == cachedStacks {
			fs.stacks = map[stackKey]*stack{}
		}
		known = newStack(slices.Clone(fs.frames), s.Thread)
		fs.stacks[key] = known
	}
	return known
}

type stackKey struct {
	hash   uint64
	thread Thread
}

func newStack(frames []*function, thread Thread) *stack {
	buckets := make([]uint16, len(frames))
	for i, f := range frames {
		buckets[i] = f.bucket
	}
	slices.Sort(buckets)
	return &stack{frames, slices.Compact(buckets), thread}
}

// keptStacks gives shares to within about three points.
const keptStacks = 256

// A stackSample is an even sample of the stacks of a phase.
type stackSample struct {
	kept    Stacks
	offered int
	skipped int // one in 2^skipped is kept
}

func (s *stackSample) add(points []point) {
	for i := range points {
		if points[i].stack == nil || s.offered >= settled {
			continue
		}
		if s.offered++; s.offered%(1<<s.skipped) == 0 {
			s.kept = append(s.kept, points[i].stack)
		}
		if len(s.kept) == keptStacks {
			half := make(Stacks, 0, keptStacks)
			for pair := range slices.Chunk(s.kept, 2) {
				half = append(half, pair[1])
			}
			s.kept, s.skipped = half, s.skipped+1
		}
	}
}

// Stacks are a sample of the call stacks of a phase.
type Stacks []*stack

func (all Stacks) share(matches func(*stack) bool) float64 {
	count := 0
	for _, s := range all {
		if matches(s) {
			count++
		}
	}
	return float64(count) / float64(max(1, len(all)))
}

// FunctionShare returns the share of the stacks that have a function whose name matches, at any depth.
func (all Stacks) FunctionShare(matches func(function string) bool) float64 {
	known := map[*function]bool{}
	return all.share(func(s *stack) bool {
		return slices.ContainsFunc(s.frames, func(f *function) bool {
			if _, ok := known[f]; !ok {
				known[f] = matches(f.Function)
			}
			return known[f]
		})
	})
}

// ThreadShare returns the share of the stacks that are of threads whose names match.
func (all Stacks) ThreadShare(matches func(thread string) bool) float64 {
	return all.share(func(s *stack) bool { return s.thread.Name != "" && matches(s.thread.Name) })
}

// A ThreadShare is the part of a phase's samples that fell on threads of one name. Threads whose names
// differ only in a final number go together, with a * in its place.
type ThreadShare struct {
	Thread
	Share float64
}

func (all Stacks) busiestThreads() (busiest []ThreadShare) {
	const most = 3
	counts := map[profile.Thread]int{}
	for _, s := range all {
		counts[profile.Thread(s.thread)]++
	}
	for _, t := range profile.BusiestThreads(counts, most) {
		busiest = append(busiest, ThreadShare{Thread(t.Thread), t.Share})
	}
	return busiest
}
