package encode

import (
	"encoding/binary"

	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/kernel"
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
	if arch := unwind.ArchFor(code.Machine()); tick.Thread != nil && arch != nil {
		addresses, s.StackEnd = unwind.Walker{Arch: arch, Code: code}.Walk(tick.Thread, addresses)
	} else if len(tick.User) > 0 {
		addresses, s.StackEnd = plausible(code, tick.User, addresses)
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

// plausible appends the addresses of a chain up to the first that cannot be a return address. A chain
// that the kernel has followed through code without frame pointers goes on into rubbish.
func plausible(code *addrspace.Space, chain, addresses []uint64) ([]uint64, profile.StackEnd) {
	for i, address := range chain {
		if i > 0 {
			if _, ok := code.CallBefore(address); !ok && code.Missing(address) == "" {
				break
			}
			address--
		}
		rule, mapped := code.Rule(address)
		if !mapped {
			break
		}
		if addresses = append(addresses, address); rule.IsOutermost() {
			return addresses, profile.Whole
		}
	}
	return addresses, profile.NoRule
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
