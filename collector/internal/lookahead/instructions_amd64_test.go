package lookahead

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"phased/collector/internal/lookahead/micro"
	"phased/collector/internal/lookahead/translate"
	"phased/internal/isa"
	"phased/internal/isa/x86"
	"phased/test/needs"
	"phased/word"
)

// The pages that testdata/spin.c maps.
const (
	codePage = 0x10000000
	dataPage = codePage + 0x1000
	dataSize = 0x2000
)

// machine mirrors struct machine.
type machine struct {
	PC                                        uint32
	Flags, KnownFlags                         micro.Flags
	Words, Stores                             uint8
	Known                                     [4]uint64
	Stored, Miss, DeviceMappings, Start, Stop uint64
	Passed                                    [8]uint32
	Regs                                      [256]uint64
	Log                                       [64]struct{ Start, End, Value, Known uint64 }
	Text                                      [36]uint64
}

func (m *machine) knows(reg int) bool { return m.Known[reg/64]>>(reg%64)&1 != 0 }

func newSpinningRig(t *testing.T) *rig {
	needs.Root(t)
	return newRig(t, build(t, "cc", "testdata/spin.c"))
}

// randomInstruction returns one that has a translation and does not transfer control.
func randomInstruction(random *rand.Rand) ([]byte, x86.Instruction) {
	anyByte := func() byte { return byte(random.Uint32()) }
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for {
		var code []byte
		unused := byte(0x78 * random.IntN(2)) // many forms require vvvv to be all ones
		switch family := random.IntN(10); {
		case family < 7:
			code = []byte(pick("", "", "", "", "\x66", "\x66", "\xf2", "\xf3", "\x67", "\xf0", "\x66\xf3"))
			if random.IntN(3) > 0 {
				code = append(code, 0x40|anyByte()&15)
			}
			code = append(code, pick("", "", "", "\x0f", "\x0f", "\x0f", "\x0f\x38", "\x0f\x3a")...)
		case family < 8: // BMI, whose few opcodes would seldom come up
			code = []byte{0xc4, anyByte()&0xe0 | 2, anyByte() &^ 4, 0xf0 | anyByte()&7}
		case family < 9:
			code = []byte{0xc4, anyByte()&0xe0 | byte(1+random.IntN(3)), anyByte() | unused}
		default:
			code = []byte{0x62, anyByte()&0xf0 | byte(1+random.IntN(3)), anyByte() | unused | 4, anyByte()&0x61 | 8}
		}
		for range x86.MaxLen {
			code = append(code, anyByte()>>(random.IntN(4)/3*7))
		}
		var in x86.Instruction
		if !in.Decode(code, codePage) || isa.KindX86(&in) != word.Plain || in.Address.Segment != 0 {
			continue
		}
		if ops := translate.Append(nil, &in); len(ops) == 0 || ops[0].Code != micro.Stop {
			return code[:in.Len], in
		}
	}
}

// randomValue favours the values at which flags change.
func randomValue(random *rand.Rand) uint64 {
	switch random.IntN(6) {
	case 0:
		return 0
	case 1:
		return random.Uint64N(70)
	case 2:
		return 1<<(8<<random.IntN(4)-random.IntN(2)) - random.Uint64N(2)
	case 3:
		return -random.Uint64N(4)
	}
	return random.Uint64()
}

func general(regs *unix.PtraceRegs) [16]*uint64 {
	return [16]*uint64{
		&regs.Rax, &regs.Rcx, &regs.Rdx, &regs.Rbx, &regs.Rsp, &regs.Rbp, &regs.Rsi, &regs.Rdi,
		&regs.R8, &regs.R9, &regs.R10, &regs.R11, &regs.R12, &regs.R13, &regs.R14, &regs.R15,
	}
}

// randomState returns registers with which the instruction is likely to stay within the data.
func (r *rig) randomState(random *rand.Rand, in *x86.Instruction) unix.PtraceRegs {
	const middle, statusFlags, direction = dataPage + dataSize/2, 0x8d5, 0x400
	regs := r.registers()
	regs.Rip = codePage
	regs.Eflags = regs.Eflags&^(statusFlags|direction) | random.Uint64()&statusFlags
	values := general(&regs)
	for _, value := range values {
		*value = randomValue(random)
	}
	regs.Rsp = middle
	if in.Opcode&^15 == 0xa0 || in.Opcode == 0xc9 { // strings, leave
		regs.Rsi, regs.Rdi, regs.Rbp, regs.Rcx = middle+64, middle+128, middle+192, random.Uint64N(2)
	}
	if address := in.Address; in.Memory && address.Base != x86.NoRegister {
		if address.Index != x86.NoRegister {
			*values[address.Index] = 64 * random.Uint64N(3)
		}
		if address.Compressed {
			address.Displacement = 0
		}
		*values[address.Base] = middle - uint64(address.Displacement)
	}
	return regs
}

// loadVectors is code that fills the first 16 vectors from the data, so that the machine knows them.
func loadVectors() (code []byte) {
	for i := range byte(16) { // vmovdqu address, %ymm
		code = append(code, 0xc5, 0x7e|^i<<4&0x80, 0x6f, i&7<<3|4, 0x25)
		code = binary.LittleEndian.AppendUint32(code, dataPage+32*uint32(i))
	}
	return code
}

// vectors returns the lanes of the first 16.
func (r *rig) vectors() (lanes [16 * micro.Lanes]uint64) {
	const low, high = 160 / 8, 576 / 8 // in the XSAVE area
	state := make([]uint64, 2048)
	buffer := unix.Iovec{Base: (*byte)(unsafe.Pointer(&state[0])), Len: 8 * uint64(len(state))}
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETREGSET, uintptr(r.pid), unix.NT_X86_XSTATE,
		uintptr(unsafe.Pointer(&buffer)), 0, 0); errno != 0 {
		r.Fatal(errno)
	}
	for i := range 16 {
		copy(lanes[4*i:], state[low+2*i:][:2])
		copy(lanes[4*i+2:], state[high+2*i:][:2])
	}
	return lanes
}

// machine returns the state that the last sample left, and clears it.
func (r *rig) machine() *machine {
	var perCPU []machine
	machines := r.cache.objects.Map("machines")
	must(r, machines.Lookup(uint32(0), &perCPU))
	must(r, machines.Put(uint32(0), make([]machine, len(perCPU))))
	return &perCPU[slices.IndexFunc(perCPU, func(m machine) bool { return m.Known[0] != 0 })]
}

// differences lists what the machine claims to know and has wrong, given the data before the instruction.
func (r *rig) differences(m *machine, data []byte) (wrong []string) {
	regs := r.registers()
	for i, value := range general(&regs) {
		if m.knows(i) && m.Regs[i] != *value {
			wrong = append(wrong, fmt.Sprintf("register %d is %#x, not %#x", i, *value, m.Regs[i]))
		}
	}
	for i, value := range r.vectors() {
		if reg := int(micro.Vector) + i; m.knows(reg) && m.Regs[reg] != value {
			wrong = append(wrong, fmt.Sprintf("lane %d is %#x, not %#x", i, value, m.Regs[reg]))
		}
	}
	for flag, bit := range map[micro.Flags]int{micro.CF: 0, micro.PF: 2, micro.ZF: 6, micro.SF: 7, micro.OF: 11} {
		if m.KnownFlags&flag != 0 && (m.Flags&flag != 0) != (regs.Eflags>>bit&1 != 0) {
			wrong = append(wrong, fmt.Sprintf("bit %d of the flags", bit))
		}
	}
	actual := make([]byte, dataSize)
	r.code.Read(dataPage, actual)
	for _, store := range m.Log[:m.Stores] {
		for address := max(store.Start, dataPage); address < min(store.End, dataPage+dataSize); address++ {
			data[address-dataPage] = actual[address-dataPage]
			if store.Known != 0 {
				data[address-dataPage] = byte(store.Value >> (8 * (address - store.Start)))
			}
		}
	}
	if !slices.Equal(data, actual) {
		wrong = append(wrong, "memory")
	}
	return wrong
}

func TestInstructionsMatchTheProcessor(t *testing.T) {
	if !cpu.X86.HasAVX {
		t.Skip("the processor has no AVX")
	}
	r := newSpinningRig(t)
	defer r.breakAt(codePage)()
	random := rand.New(rand.NewPCG(3, 4))
	data := make([]byte, dataSize)
	opcodes := map[[2]uint16]bool{}
	compared := 0
	for range 5000 * *scale {
		instruction, in := randomInstruction(random)
		code, steps := instruction, 0
		if in.Encoding != x86.Legacy || in.Opcode > 0xff && random.IntN(2) == 0 {
			code, steps = append(loadVectors(), instruction...), 16
		}
		r.code.write(codePage, append(code, 0x0f, 0x0b)) // ud2
		for i := 0; i < dataSize; i += 8 {
			binary.LittleEndian.PutUint64(data[i:], randomValue(random))
		}
		r.code.write(dataPage, data)
		before := r.randomState(random, &in)
		must(t, unix.PtraceSetRegs(r.pid, &before))

		r.codeID = r.cache.NewCodeID()
		r.cache.translateAround(r.codeID, r.code, codePage, 0)
		sample, ran := r.sample()
		for range steps {
			ran = r.step()
		}
		m := r.machine()
		if !ran || Stopped(sample) != Unsupported {
			continue // the processor refuses it, or it strayed from the data
		}
		if length := r.registers().Rip - codePage; length != uint64(len(code)) {
			t.Errorf("% x: its length is off by %d", instruction, len(code)-int(length))
		} else if wrong := r.differences(m, data); wrong != nil {
			t.Errorf("% x: %q, from %x", instruction, wrong, before)
		}
		compared++
		opcodes[[2]uint16{uint16(in.Encoding), uint16(in.Opcode)}] = true
	}
	t.Logf("compared %d instructions with %d opcodes", compared, len(opcodes))
	if compared < 1000 {
		t.Error("that is too few")
	}
}
