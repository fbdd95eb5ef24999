package detector

import (
	"slices"

	"strings"
	"unicode"

	"phased/word/profile"
)

// A Thread names the thread that a sample fell on.
type Thread struct{ Name, Process string }

// A stack is a call stack and its thread. Samples that have the same one share it.
type stack struct {
	frames   []*function // innermost first
	thread   Thread
	kind     kind
	scripted bool
	calls    []feature // the thread, and then each call once
}

func newStack(frames []*function, thread Thread) *stack {
	return &stack{frames: frames, thread: thread, scripted: slices.ContainsFunc(frames, (*function).isScript)}
}

func (s *stack) features() []feature {
	if s == nil {
		return nil
	}
	return s.calls
}

type stackKey struct {
	hash         uint64
	thread       Thread
	cut, waiting bool
}

const cachedStacks = 4096

// stack returns nil for a sample that has none.
func (n *namer) stack(s *Sample) *stack {
	if len(s.Frames) == 0 {
		return nil
	}
	n.frames = n.frames[:0]
	key := stackKey{thread: s.Thread, cut: s.Cut, waiting: s.Waiting}
	for _, number := range s.Frames {
		f := n.function(number)
		// How deep a function has called itself is of no interest.
		if len(n.frames) == 0 || n.frames[len(n.frames)-1] != f {
			n.frames, key.hash = append(n.frames, f), (key.hash^key.hash>>29+f.hash)*golden
		}
	}
	known := n.stacks[key]
	if known == nil {
		if n.stacks == nil || len(n.stacks) == cachedStacks {
			n.stacks = map[stackKey]*stack{}
		}
		known = newStack(slices.Clone(n.frames), s.Thread)
		if s.Waiting {
			known.kind = waits
		}
		known.findCalls(&n.known.index, s.Cut)
		n.stacks[key] = known
	}
	return known
}

// findCalls treats the stack as a Markov chain: each function chooses its callee, or to be the last. Only a whole
// stack says which function is first, so cutting one takes evidence away and adds none.
func (s *stack) findCalls(x *index, cut bool) {
	add := func(context uint16, outcome uint64) {
		if f := x.feature(context, callBucket(outcome, uint64(context))); !slices.Contains(s.calls, f) {
			s.calls = append(s.calls, f)
		}
	}
	add(stackBucket+uint16(s.kind), hashOf(withoutDigits(s.thread.Name)))
	var caller *function
	for at, f := range slices.Backward(s.frames) {
		if s.omits(at) {
			continue
		}
		if caller != nil {
			add(callerBucket(caller, s.kind), f.hash)
		} else if !cut {
			add(rootBucket+uint16(s.kind), f.hash)
		}
		caller = f
	}
	if len(s.frames) > 1 || !cut {
		add(callerBucket(caller, s.kind), 0)
	}
}

// omits reports whether a frame is a runtime's own, under a script. Those come and go as the script is compiled.
func (s *stack) omits(at int) bool {
	return s.scripted && !s.frames[at].isScript() && s.frames[at].origin != inKernel
}

func callBucket(hash, salt uint64) uint16 {
	return callBuckets + scatter(hash, salt)%(buckets-callBuckets)
}

// callerBucket counts a function's calls, and so about how many stacks it is on.
func callerBucket(f *function, k kind) uint16 { return callBucket(f.hash, buckets+uint64(k)) }

func withoutDigits(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, name)
}

// keptStacks gives shares to within about three points.
const keptStacks = 256

// A stackSample is an even sample of the stacks of a phase.
type stackSample struct {
	kept    Stacks
	offered int
	skipped int // one in 2^skipped is kept
}

func (s *stackSample) add(points []point, k kind) {
	for i := range points {
		if points[i].stack == nil || points[i].stack.kind != k {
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
