package encode

import (
	"cmp"
	"encoding/binary"

	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/kernel"
	"phased/internal/symbols/runtimes"
	"phased/internal/symbols/unwind"
	"phased/word"
	"phased/word/profile"
)

// A Tick is what was taken from a thread when it was sampled. Any part may be absent.
type Tick struct {
	Kernel  []uint64 // addresses of the kernel's frames, innermost first
	Symbols *kernel.Symbols
	User    []uint64       // addresses that the kernel found by frame pointers
	Thread  *unwind.Thread // in place of those

	Runtime runtimes.Runtime // of the process; it needs Thread
	runtimes.Tick
}

// SetChain takes the addresses of a perf event's call chain.
func (t *Tick) SetChain(chain []byte) {
	const (
		kernelMark = -128  // PERF_CONTEXT_KERNEL
		userMark   = -512  // PERF_CONTEXT_USER
		lowestMark = -4095 // PERF_CONTEXT_MAX
	)
	t.Kernel, t.User = t.Kernel[:0], t.User[:0]
	for part := int64(0); len(chain) >= 8; chain = chain[8:] {
		switch address := binary.LittleEndian.Uint64(chain); {
		case int64(address) < 0 && int64(address) >= lowestMark:
			part = int64(address)
		case part == kernelMark:
			t.Kernel = append(t.Kernel, address)
		case part == userMark:
			t.User = append(t.User, address)
		}
	}
}

// A kernelFrame is what is known of an address in the kernel.
type kernelFrame struct {
	number      uint16
	version     uint32
	isInterrupt bool
}

// EncodeStack sets the frames of a sample that [Encoder.Encode] has filled in.
func (e *Encoder) EncodeStack(s *profile.Sample, code *addrspace.Space, tick *Tick) {
	e.appendKernelFrames(s, tick)
	addresses := e.addresses[:0]
	switch walker := (unwind.Walker{Arch: unwind.ArchFor(code.Machine()), Code: code}); {
	case walker.Arch != nil && tick.Thread != nil && tick.Runtime != nil:
		if e.walkWithRuntime(s, walker, code, tick) {
			return
		}
	case walker.Arch != nil && tick.Thread != nil:
		addresses, s.StackEnd = walker.Walk(tick.Thread, addresses)
	case len(tick.User) > 0:
		walker.Arch = cmp.Or(walker.Arch, unwind.X86) // without the files there are no rules, so any will do
		addresses, s.StackEnd = walker.Trim(tick.User, addresses)
	}
	for i, address := range addresses {
		s.Frames = code.AppendFrames(s.Frames, address, i > 0)
	}
	if e.addresses = addresses; len(addresses) == 0 {
		if s.StackEnd = profile.NoStack; !s.Kernel {
			s.Frames = append(s.Frames, s.At.Method())
		}
	}
}

// walkWithRuntime appends the program's own frames among the native ones, and reports whether there were any frames.
func (e *Encoder) walkWithRuntime(s *profile.Sample, walker unwind.Walker, code *addrspace.Space, tick *Tick) bool {
	before, isCaller, unnamed := len(s.Frames), false, false
	tick.Time = s.Time
	tick.Runtime.Begin(tick.Tick)
	walker.Visit = func(f *unwind.Frame, address uint64) (moved, lost bool) {
		var verdict runtimes.Verdict
		if s.Frames, verdict = tick.Runtime.Visit(f, s.Frames); verdict&runtimes.Replaced == 0 {
			s.Frames = code.AppendFrames(s.Frames, address, isCaller)
		}
		isCaller, unnamed = true, unnamed || verdict&runtimes.Unnamed != 0
		return verdict&runtimes.Unwound != 0, verdict&runtimes.Lost != 0 || len(s.Frames) > unwind.MaxFrames
	}
	if e.addresses, s.StackEnd = walker.Walk(tick.Thread, e.addresses[:0]); unnamed {
		s.StackEnd = profile.NoRule
	}
	if heap, ok := tick.Runtime.(runtimes.HeapRuntime); ok {
		s.Frames, s.StackEnd = heap.End(s.Frames, s.StackEnd)
	}
	return len(s.Frames) > before
}

// appendKernelFrames leaves out an interrupt that merely landed on the thread.
func (e *Encoder) appendKernelFrames(s *profile.Sample, tick *Tick) {
	if tick.Symbols != e.symbols {
		e.symbols = tick.Symbols
		clear(e.kernelFrames)
	}
	for i, address := range tick.Kernel {
		f := e.kernelFrame(address - uint64(min(i, 1))) // a return address may lie just past its function
		switch {
		case f.isInterrupt:
			s.Frames = s.Frames[:0]
		case len(s.Frames) == 0 || f.number != s.Frames[len(s.Frames)-1] || e.methods.Method(f.number).Function != kernel.Object:
			s.Frames = append(s.Frames, f.number)
		}
	}
	if s.Kernel && len(tick.Kernel) == 0 {
		s.Frames = append(s.Frames, e.kernelFrame(0).number)
	}
}

func (e *Encoder) kernelFrame(address uint64) kernelFrame {
	f, known := e.kernelFrames[address]
	if !known || !e.methods.Use(f.number, f.version) {
		name := e.symbols.Name(address)
		if name == "" {
			name = kernel.Object
		}
		f.number, f.isInterrupt = e.methods.Number(word.Method{Function: name, Object: kernel.Object}), kernel.IsInterrupt(name)
		f.version = e.methods.Version(f.number)
		putBounded(e.kernelFrames, address, f)
	}
	return f
}
