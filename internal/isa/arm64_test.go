package isa

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"phased/word"

	"golang.org/x/arch/arm64/arm64asm"
)

func TestARM64AgreesWithADisassembler(t *testing.T) {
	path := filepath.Join(t.TempDir(), "program")
	build := exec.Command("go", "build", "-o", path, "phased/test/workload")
	build.Env = append(os.Environ(), "GOARCH=arm64", "GOOS=linux", "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := file.Section(".text").Data()
	if err != nil {
		t.Fatal(err)
	}
	kinds := map[arm64asm.Op]word.Kind{
		arm64asm.B: word.Jump, arm64asm.BL: word.Call, arm64asm.BR: word.TableJump, arm64asm.BLR: word.IndirectCall, arm64asm.RET: word.Return,
		arm64asm.CBZ: word.Conditional, arm64asm.CBNZ: word.Conditional, arm64asm.TBZ: word.Conditional, arm64asm.TBNZ: word.Conditional,
		arm64asm.SVC: word.Trap, arm64asm.BRK: word.Trap, arm64asm.HLT: word.Trap,
	}
	met := map[word.Kind]int{}
	for at := 0; at+4 <= len(text); at += 4 {
		known, err := arm64asm.Decode(text[at:])
		if err != nil {
			continue
		}
		want := Instruction{Len: 4, Kind: kinds[known.Op]}
		if _, conditional := known.Args[0].(arm64asm.Cond); conditional {
			want.Kind = word.Conditional
		}
		if known.Op == arm64asm.BR && (known.Args[0] == arm64asm.X16 || known.Args[0] == arm64asm.X17) {
			want.Kind = word.IndirectJump
		}
		for _, arg := range known.Args {
			if offset, ok := arg.(arm64asm.PCRel); ok && want.Kind != word.Plain {
				want.Target = uint64(at) + uint64(offset)
			}
		}
		if got, _ := DecodeARM64(text[at:], uint64(at)); got != want {
			t.Fatalf("%v is %+v, want %+v", known, got, want)
		}
		met[want.Kind]++
	}
	if met[word.Conditional] < 10_000 || met[word.TableJump] == 0 || met[word.Trap] == 0 {
		t.Errorf("too few branches were compared: %v", met)
	}
}
