package lookahead

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"phased/internal/isa"
	"phased/word"
)

var (
	countDown  = []byte{0xff, 0xc9, 0x75, 0xfc, 0x0f, 0x0b}       // dec %ecx; jnz back; ud2
	onTheClock = []byte{0x0f, 0x31, 0xa8, 0x01, 0x75, 0xfa}       // rdtsc; test $1, %al; jnz back
	badLoad    = []byte{0x90, 0x8b, 0x01, 0x85, 0xc0, 0x75, 0xf9} // nop; mov (%rcx), %eax; test; jnz back
)

// visit samples the start of the code page with a value in rcx.
func (r *rig) visit(rcx uint64) (path []isa.Branch, data []uint64) {
	regs := r.registers()
	regs.Rip, regs.Rcx = codePage, rcx
	must(r, unix.PtraceSetRegs(r.pid, &regs))
	return r.sampleHere()
}

// expect visits the code page a number of times, and wants the same end each time.
func (r *rig) expect(visits int, rcx uint64, want Stop, wantVerdict Verdict) {
	r.Helper()
	for visit := range visits {
		_, data := r.visit(rcx)
		if verdict, _ := r.cache.Blacklisted(data); Stopped(data) != want || verdict != wantVerdict {
			r.Fatalf("visit %d: got %v with verdict %d, want %v with %d", visit, Stopped(data), verdict, want, wantVerdict)
		}
	}
}

func rigWithCode(t *testing.T, code []byte) *rig {
	r := newSpinningRig(t)
	r.code.write(codePage, code)
	r.expect(1, 0, Miss, 0)
	return r
}

func TestPathEndsAtSixteenWords(t *testing.T) {
	r := rigWithCode(t, countDown)
	taken := isa.Branch{From: codePage + 2, To: codePage, Kind: word.Conditional, Taken: true}
	if path, _ := r.visit(100); !slices.Equal(path, slices.Repeat([]isa.Branch{taken}, 16)) {
		t.Errorf("got %+v", path)
	}
}

func TestSiteWithNoOutcomeBacksOffAndIsBlacklisted(t *testing.T) {
	r := rigWithCode(t, onTheClock)
	r.expect(1, 0, Unknown, 0)
	r.expect(32, 0, Skipped, 0)
	r.expect(1, 0, Unknown, NoOutcome)
	r.expect(100, 0, Skipped, 0)

	r.code.write(codePage, countDown)
	r.expect(1, 100, Miss, 0)
	r.expect(1, 100, Full, 0)
}

func TestSiteWithShortPathsIsBlacklisted(t *testing.T) {
	r := rigWithCode(t, []byte{0x74, 0x00, 0xeb, 0xfe}) // jz next; jmp to itself
	r.expect(1, 0, Limit, 0)
	r.expect(32, 0, Skipped, 0)
	r.expect(1, 0, Limit, TooShort)
}

func TestSuccessForgivesAFailure(t *testing.T) {
	r := rigWithCode(t, append([]byte{0x0f, 0xbc, 0xc9}, countDown...)) // bsf %ecx, %ecx: unknown for 0
	for range 2 {
		r.expect(1, 0, Unknown, 0)
		r.expect(32, 0, Skipped, 0)
		r.expect(1, 1<<20, Full, 0)
	}
}

func TestFaultIsNoFailure(t *testing.T) {
	rigWithCode(t, badLoad).expect(3, 0, Fault, 0)
}

func TestRewrittenCodeIsAMiss(t *testing.T) {
	r := rigWithCode(t, countDown)
	r.code.write(codePage+2, []byte{0x74}) // jz
	r.expect(1, 100, Miss, 0)
	if path, _ := r.visit(100); len(path) != 1 || path[0].Taken {
		t.Errorf("got %+v", path)
	}
}

func TestPathStopsWhenItRewritesItself(t *testing.T) {
	r := rigWithCode(t, []byte{0x90, 0xc6, 0x01, 0x74, 0x75, 0xfa}) // nop; movb $0x74, (%rcx); jnz back
	if path, data := r.visit(codePage + 4); len(path) != 0 || Stopped(data) != Unknown {
		t.Errorf("got %+v, %v", path, Stopped(data))
	}
}

func TestStoreToAnUnknownPlaceHidesMemory(t *testing.T) {
	code := append([]byte{0x0f, 0x31, 0x88, 0x00}, badLoad...) // rdtsc; mov %al, (%rax)
	rigWithCode(t, code).expect(1, dataPage, Unknown, 0)
}

// repeated is code that has the same function at every multiple of its length.
type repeated []byte

func (c repeated) Read(address uint64, buf []byte) int {
	return copy(buf, c[address%uint64(len(c)):])
}

func (c repeated) Function(address uint64) (start, end uint64, ok bool) {
	start = address - address%uint64(len(c))
	return start, start + uint64(len(c)), true
}

func (repeated) Volatile(uint64) bool { return false }

func TestFullCacheEvicts(t *testing.T) {
	for name, instruction := range map[string][]byte{"entries": {0x90}, "ops": {0x48, 0x0f, 0xb1, 0x08}} {
		t.Run(name, func(t *testing.T) {
			r := rigWithCode(t, countDown)
			filler, other := repeated(bytes.Repeat(instruction, 4096)), r.cache.NewCodeID()
			for i := range 1000 {
				r.cache.Translate(other, filler, uint64(2*i*len(filler)))
			}
			r.expect(1, 100, Miss, 0)
			r.expect(1, 100, Full, 0)
		})
	}
}

func TestReusedCodeIDIsEmpty(t *testing.T) {
	r := rigWithCode(t, countDown)
	generation, id := r.cache.Generation(), uint16(0)
	for range math.MaxUint16 {
		if id = r.cache.NewCodeID(); id == 0 {
			t.Fatal("got the id 0")
		}
	}
	if id != r.codeID || r.cache.Generation() == generation {
		t.Fatalf("got id %d in generation %d", id, r.cache.Generation())
	}
	r.expect(1, 100, Miss, 0)
}
