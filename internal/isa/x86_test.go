package isa_test

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"phased/internal/isa"
	"phased/test/needs"
	"phased/word"
)

func TestDecodeX86(t *testing.T) {
	for _, test := range []struct {
		name, code string
		kind       word.Kind
		target     uint64
	}{
		{"jne", "75fe", word.Conditional, 0x1000},
		{"je far", "0f8410000000", word.Conditional, 0x1016},
		{"jrcxz", "e302", word.Conditional, 0x1004},
		{"jmp", "eb00", word.Jump, 0x1002},
		{"padded call", "666648e800000000", word.Call, 0x1008},
		{"call *%rax", "ffd0", word.IndirectCall, 0},
		{"notrack jmp *%rax", "3effe0", word.TableJump, 0},
		{"jmp *(%rax)", "ff20", word.TableJump, 0},
		{"jmp *table(,%rax,8)", "ff24c500100000", word.TableJump, 0},
		{"bnd jmp *slot(%rip)", "f2ff2500100000", word.IndirectJump, 0},
		{"rep ret", "f3c3", word.Return, 0},
		{"syscall", "0f05", word.Trap, 0},
		{"endbr64", "f30f1efa", word.Plain, 0},
		{"vzeroupper", "c5f877", word.Plain, 0},
		{"adox", "f3480f38f6c1", word.Plain, 0},
		{"vpcmpeqb", "62f37d203f0700", word.Plain, 0},
	} {
		code, err := hex.DecodeString(test.code)
		if err != nil {
			t.Fatal(err)
		}
		want := isa.Instruction{Len: len(code), Kind: test.kind, Target: test.target}
		if got, ok := isa.DecodeX86(code, 0x1000); !ok || got != want {
			t.Errorf("%s: got %+v, want %+v", test.name, got, want)
		}
		if _, ok := isa.DecodeX86(code[:len(code)-1], 0x1000); ok {
			t.Errorf("%s: decoded without its last byte", test.name)
		}
	}
}

func TestDecodeX86AgreesWithObjdump(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the programs here are not x86-64 ELF files")
	}
	libc, err := exec.Command(needs.Program(t, "cc"), "-print-file-name=libc.so.6").Output()
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string]string{
		"libc":   strings.TrimSpace(string(libc)),
		"python": needs.Program(t, "/usr/bin/python3"),
		"go":     os.Args[0],
	} {
		t.Run(name, func(t *testing.T) {
			listing, err := exec.Command(needs.Program(t, "objdump"), "-d", "--insn-width=15", file).Output()
			if err != nil {
				t.Fatal(err)
			}
			compared := 0
			for lines := bufio.NewScanner(bytes.NewReader(listing)); lines.Scan(); {
				if fields := strings.Split(lines.Text(), "\t"); len(fields) == 3 && !strings.Contains(fields[2], "(bad)") {
					compareLine(t, fields[0], fields[1], fields[2])
					compared++
				}
			}
			if t.Logf("compared %d instructions", compared); compared == 0 {
				t.Fail()
			}
		})
	}
}

func compareLine(t *testing.T, label, digits, text string) {
	address, err := strconv.ParseUint(strings.Trim(label, " :"), 16, 64)
	if err != nil {
		t.Fatal(err)
	}
	code, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	if code[0] == 0x9b && len(code) > 1 { // objdump joins fwait to what follows
		code = code[1:]
	}
	in, ok := isa.DecodeX86(append(code, 0x90, 0x90, 0x90, 0x90), address)
	conditional := text[0] == 'j' && !strings.HasPrefix(text, "jmp")
	if !ok || in.Len != len(code) || conditional && in.Kind != word.Conditional ||
		in.Target != 0 && !strings.Contains(text, strconv.FormatUint(in.Target, 16)) {
		t.Errorf("% x, %s: got %+v", code, text, in)
	}
}
