package object

import (
	"debug/elf"

	"phased/internal/symbols/unwind"
)

// A Frame is what a file's tables say about a frame at one address.
type Frame struct {
	EndsCall bool         // the byte there is the last of a call
	Callee   uint64       // of that call, as an offset; 0 unless it is direct
	Rule     *unwind.Rule // nil if there is none
	Inlined  []string     // the functions that were inlined there, innermost first
	IsGo     bool
}

// Frame describes a file offset. Call [File.Function] first, which finds the debug file.
func (f *File) Frame(offset uint64) Frame {
	arch := unwind.ArchFor(f.image.machine)
	if f.Gone() || arch == nil {
		return Frame{}
	}
	// A build runs one compiler again and again, and each run would read the same rules.
	frame, known := f.described[offset]
	if !known {
		frame = f.findFrame(arch, offset)
		var code [unwind.CallSize]byte
		if next := offset + 1; next >= unwind.CallSize && f.Read(next-unwind.CallSize, code[:]) == len(code) {
			frame.Callee, frame.EndsCall = arch.Call(code, next)
		}
		if f.described == nil || len(f.described) >= maxNames {
			f.described = map[uint64]Frame{}
		}
		f.described[offset] = frame
	}
	return frame
}

func (f *File) findFrame(arch *unwind.Arch, offset uint64) Frame {
	f.loadTables()
	if function, ok := f.goCode.holding(offset); ok {
		return f.goCode.frame(f.image, arch, function, offset)
	}
	if rule := f.frames.rule(f.image, offset); rule != nil {
		return Frame{Rule: rule}
	}
	if f.debugFrames == nil {
		f.debugFrames = &frameTable{index: new(index), contents: f.image}
		if len(f.goCode.entries) == 0 { // Go's own only repeats its table
			f.debugFrames = readDebugFrames(f.image, f.debug.image())
		}
		defer f.cache.trim()
	}
	return Frame{Rule: f.debugFrames.rule(f.image, offset)}
}

func (f *File) loadTables() {
	if f.frames == nil {
		f.goCode, f.frames = readGoFunctions(f.image), readFrames(f.image)
		f.cache.trim()
	}
}

// A GoProgram says how to find the goroutine that a thread of a Go program is running.
type GoProgram struct {
	// TLS is where the runtime keeps that, from the thread pointer.
	TLS int32
}

// GoProgram describes a file that has Go code.
func (f *File) GoProgram() *GoProgram {
	tls := segment{memorySize: 8, alignment: 8}
	for _, s := range f.image.segments {
		if s.kind == elf.PT_TLS {
			tls = s
		}
	}
	// Go's object is linked first, so its variable is the first of those that have no initial value.
	roundUp := func(n, unit uint64) uint64 { return (n + unit - 1) / unit * unit }
	place, alignment := roundUp(tls.size, 8), max(8, tls.alignment)
	if f.image.machine == elf.EM_AARCH64 {
		return &GoProgram{int32(roundUp(16, alignment) + place)}
	}
	return &GoProgram{int32(place - roundUp(tls.memorySize, alignment))}
}
