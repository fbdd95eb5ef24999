package addrspace

import (
	"strings"

	"phased/internal/symbols/object"
	"phased/internal/symbols/unwind"
	"phased/word"
)

// A frame is what is known of an address that a stack has had.
type frame struct {
	object.Frame
	generated bool       // the code is a JIT compiler's
	methods   []numbered // the inlined functions, then the function itself

	callRead, isCall bool // of the instruction that ends with the address
	callee           uint64

	inferred [2]*inference // where the code is at the address, and just after it
	size     *frameSize
}

type inference struct {
	rule *unwind.Rule
}

type frameSize struct {
	bytes uint64
	known bool
}

type numbered struct {
	number  uint16
	version uint32
}

// frameAt returns nil if no code is mapped at the address.
func (s *Space) frameAt(address uint64) *frame {
	if c := s.words.slot(address); c != nil && c.address == address && c.frame != nil {
		return c.frame
	}
	r := s.namingRegion(address)
	if r == nil {
		return nil
	}
	s.Word(address)
	f := new(frame)
	if file := s.file(r); file != nil && r.isELF {
		if f.Frame = file.Frame(address - r.bias()); f.IsGo && s.goProgram == nil {
			s.goProgram = file.GoProgram()
		}
		// Where the file has no call, the process may have patched one in.
		if f.callRead, f.isCall = f.EndsCall, f.EndsCall; f.Callee != 0 {
			f.callee = f.Callee + r.bias()
		}
	}
	f.generated = r.generated()
	if arch := unwind.ArchFor(s.Machine()); arch != nil && !f.generated && (f.Rule == nil || r.backing == vdso) {
		var code [unwind.SignalCodeSize]byte
		s.Read(address+1, code[:]) // a caller's address is one before that to which it is returned
		if rule := arch.SignalRule(code[:]); rule != nil {
			f.Rule = rule
		}
	}
	if c := s.words.slot(address); c != nil && c.address == address {
		c.frame = f
	}
	return f
}

// Rule returns the rule for unwinding at an address, or nil. Mapped is false if no code is there.
func (s *Space) Rule(address uint64) (rule *unwind.Rule, mapped bool) {
	if f := s.frameAt(address); f != nil {
		return f.Rule, true
	}
	return nil, false
}

// CallBefore reports whether an address can be a return address, and gives the callee of a direct call.
func (s *Space) CallBefore(address uint64) (callee uint64, ok bool) {
	f := s.frameAt(address - 1)
	if f == nil || f.generated || f.IsGo { // runtimes push return addresses that no call made
		return 0, f != nil
	}
	if f.callRead {
		return f.callee, f.isCall
	}
	var code [unwind.CallSize]byte
	size := min(unwind.CallSize, address-s.regionAt(address-1).Start) // the call may be the first thing in its mapping
	if arch := unwind.ArchFor(s.Machine()); arch != nil && s.Read(address-size, code[unwind.CallSize-size:]) > 0 {
		f.callee, f.isCall = arch.Call(code, address)
	} else {
		f.isCall = s.Missing(address) != "" // nothing can be told without the file
	}
	f.callRead = !s.chain.limiter.Stalled()
	return f.callee, f.isCall
}

// InferredRule returns the rule that a function's code implies where it will run next, or nil. Generated code has
// none, since it may be rewritten.
func (s *Space) InferredRule(next uint64, isCaller bool) *unwind.Rule {
	var back uint64
	if isCaller {
		back = 1
	}
	f := s.frameAt(next - back)
	if f == nil || f.generated || f.IsGo {
		return nil
	}
	if f.inferred[back] == nil {
		f.inferred[back] = new(inference)
		if start, end, ok := s.Function(next - back); ok {
			start = max(start, next-min(next, unwind.MaxInferred/2))
			code := make([]byte, min(end-start, unwind.MaxInferred))
			f.inferred[back].rule = unwind.ArchFor(s.Machine()).InferRule(code[:s.Read(start, code)], int(next-start))
		}
	}
	return f.inferred[back].rule
}

// FrameSize returns how far the frame pointer lies above the stack pointer where a function will run next.
func (s *Space) FrameSize(next uint64) (size uint64, ok bool) {
	f := s.frameAt(next - 1)
	if f == nil || f.generated {
		return 0, false
	}
	if f.size == nil {
		f.size = new(frameSize)
		if start, end, ok := s.Function(next - 1); ok {
			code := make([]byte, min(end-start, unwind.MaxInferred))
			f.size.bytes, f.size.known = unwind.ArchFor(s.Machine()).FrameSize(code[:s.Read(start, code)], int(next-start))
		}
	}
	return f.size.bytes, f.size.known
}

// AppendFrames appends the method numbers of the functions at an address: those that were inlined there,
// and then the function itself. Generated code that has no name is told apart only where it is running.
func (s *Space) AppendFrames(frames []uint16, address uint64, isCaller bool) []uint16 {
	w, f := s.Word(address), s.frameAt(address)
	if f == nil {
		return append(frames, w.Method())
	}
	if f.generated && isCaller && strings.HasPrefix(s.table.Method(w.Method()).Function, "[jit]+0x") {
		if number := s.table.Number(word.Method{Function: "[jit]", Object: "[jit]"}); len(frames) == 0 || frames[len(frames)-1] != number {
			frames = append(frames, number)
		}
		return frames
	}
	current := f.methods != nil
	for _, m := range f.methods {
		current = s.table.Use(m.number, m.version) && current
	}
	if !current {
		s.numberMethods(f, s.table.Method(w.Method()))
	}
	for _, m := range f.methods {
		frames = append(frames, m.number)
	}
	return frames
}

func (s *Space) numberMethods(f *frame, function word.Method) {
	f.methods, function.Part = f.methods[:0], 0
	add := func(m word.Method) {
		number := s.table.Number(m)
		f.methods = append(f.methods, numbered{number, s.table.Version(number)})
	}
	for _, name := range f.Inlined {
		add(word.Method{Function: name, Object: function.Object, Path: function.Path, BuildID: function.BuildID})
	}
	add(function)
}

// GoProgram returns nil unless a stack has had a frame of Go.
func (s *Space) GoProgram() *object.GoProgram { return s.goProgram }
