package cpython

import (
	"debug/elf"
	"slices"

	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/runtimes"
)

// code says where the interpreter's own machine code is.
type code struct {
	path       string // of the program or of libpython
	loop, cold span
}

type span struct{ start, end uint64 }

func (s span) holds(address uint64) bool { return s.start <= address && address < s.end }

func (c *code) isLoop(address uint64) bool { return c.loop.holds(address) || c.cold.holds(address) }

func findCode(space *addrspace.Space, library addrspace.Library) *code {
	const longestLoop = 256 << 10
	loop, _ := library.Export("_PyEval_EvalFrameDefault")
	start, size := loop.Address+library.Bias, min(loop.Size, longestLoop)
	c := &code{path: library.Path, loop: span{start, start + size}}
	if library.Machine() == elf.EM_X86_64 {
		instructions := make([]byte, size)
		c.cold = findColdPart(space, c.loop, instructions[:space.Read(start, instructions)])
	}
	return c
}

// findColdPart finds where the compiler has moved the loop's rare paths. In a stripped file that has no name, but it is
// where most of the conditional jumps that leave the loop go.
func findColdPart(space *addrspace.Space, loop span, instructions runtimes.Fields) span {
	const jumpSize, fewest = 6, 8
	var targets []uint64
	for i := range len(instructions) - jumpSize {
		if instructions[i] == 0x0f && instructions[i+1]&0xf0 == 0x80 {
			target := loop.start + uint64(i+jumpSize) + uint64(int32(instructions.Uint32(i+2)))
			if !loop.holds(target) && space.Mapped(target) {
				targets = append(targets, target)
			}
		}
	}
	if slices.Sort(targets); len(targets) < fewest {
		return span{}
	}
	start, end, _ := space.Function(targets[len(targets)/2])
	if cold := (span{start, end}); cold.holds(targets[len(targets)/4]) && cold.holds(targets[len(targets)*3/4]) {
		return cold
	}
	return span{}
}
