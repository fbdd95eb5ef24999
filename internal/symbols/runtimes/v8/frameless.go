package v8

import (
	"phased/internal/isa"
	"phased/internal/isa/x86"
	"phased/word"
)

// frameless says whether the frame pointer is that of the caller of some code, as it is in a prologue or a small builtin.
type frameless struct {
	is     bool
	pushed uint64 // how many bytes then lie on top of the return address
}

// findFrameless follows x86-64 code from an address until it makes a frame, uses one or leaves. Only builtins leave by a
// jump through a register; in other code that is a switch.
func findFrameless(code isa.Code, address uint64, isBuiltin bool) *frameless {
	const (
		maxInstructions = 512
		rsp, rbp        = 4, 5
	)
	type path struct {
		at     uint64
		popped int64
	}
	var (
		in       x86.Instruction
		buffer   [256]byte
		window   []byte
		windowAt uint64
		found    frameless
	)
	paths, seen := []path{{at: address}}, map[uint64]bool{}
	for len(paths) > 0 && len(seen) < maxInstructions {
		p := paths[len(paths)-1]
		if paths = paths[:len(paths)-1]; seen[p.at] {
			continue
		}
		seen[p.at] = true
		if p.at < windowAt || p.at-windowAt+x86.MaxLen > uint64(len(window)) {
			window, windowAt = buffer[:code.Read(p.at, buffer[:])], p.at
		}
		if !in.Decode(window[p.at-windowAt:], p.at) {
			continue
		}
		p.at = in.Next
		leaves := frameless{true, uint64(max(0, p.popped))}
		isPlain := in.Encoding == x86.Legacy
		isPush, isPop := isPlain && in.Opcode&^7 == 0x50, isPlain && in.Opcode&^7 == 0x58
		moves := func(to, from uint8) bool {
			return isPlain && !in.Memory && (in.Opcode == 0x89 && in.RM == to && in.Reg == from || in.Opcode == 0x8b && in.Reg == to && in.RM == from)
		}
		switch kind := isa.KindX86(&in); {
		case kind == word.Return, isPush && in.RM == rbp:
			return &leaves
		case moves(rbp, rsp):
			return &frameless{true, 8}
		case kind == word.Call, kind == word.IndirectCall, isPop && in.RM == rbp, moves(rsp, rbp), isPlain && in.Opcode == 0xc9:
			return new(frameless)
		case kind == word.TableJump, kind == word.IndirectJump:
			if isBuiltin && (!in.Memory || in.Address.Index == x86.NoRegister) {
				found = leaves
			}
			continue
		case kind == word.Trap:
			continue
		case kind == word.Jump:
			p.at = in.Target()
		case kind == word.Conditional:
			paths = append(paths, path{in.Target(), p.popped})
		case isPush:
			p.popped -= 8
		case isPop:
			p.popped += 8
		}
		paths = append(paths, p)
	}
	return &found
}
