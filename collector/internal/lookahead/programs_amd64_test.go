package lookahead

import (
	"flag"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"phased/internal/isa"
	"phased/internal/isa/x86"
	"phased/test/needs"
	"phased/word"
)

var scale = flag.Int("scale", 1, "multiplies the length of the comparisons with the processor")

func build(t *testing.T, compiler string, args ...string) string {
	program := filepath.Join(t.TempDir(), "program")
	last := len(args) - 1
	args = append(args[:last:last], "-o", program, args[last])
	if output, err := exec.Command(needs.Program(t, compiler), args...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return program
}

const script = `
import json, re
while True:
    table = {str(i * i): [i, i / 3] for i in range(200)}
    sorted(re.findall(r"\d+", json.dumps(table)), key=int)
`

const query = `with recursive n(i) as (select 1 union all select i + 1 from n)
select count(*) from n where printf('%d', i * i) like '%12%' or i % 7 in (1, 3)`

func TestPathsMatchSingleStepping(t *testing.T) {
	compiled := func(compiler string, args ...string) func(*testing.T) []string {
		return func(t *testing.T) []string { return []string{build(t, compiler, args...)} }
	}
	installed := func(name string, args ...string) func(*testing.T) []string {
		return func(t *testing.T) []string { return append([]string{needs.Program(t, name)}, args...) }
	}
	for name, command := range map[string]func(*testing.T) []string{
		"c-O0":      compiled("cc", "-O0", "testdata/mixed.c"),
		"c-O2":      compiled("cc", "-O2", "testdata/mixed.c"),
		"c-native":  compiled("cc", "-O3", "-march=native", "testdata/mixed.c"),
		"rewritten": compiled("cc", "-O2", "testdata/rewrite.c"),
		"go":        compiled("go", "build", "./testdata/goprogram"),
		"python":    installed("/usr/bin/python3", "-c", script),
		"sqlite":    installed("sqlite3", ":memory:", query),
	} {
		t.Run(name, func(t *testing.T) {
			needs.Root(t)
			r := newRig(t, command(t)...)
			r.useModules()
			random := rand.New(rand.NewPCG(1, 2))
			branches, words, stops := 0, 0, map[Stop]int{}
			for samples := 0; words < 1000**scale; samples++ {
				if samples > 1000**scale {
					t.Fatalf("only %d words in %d samples: %v", words, samples, stops)
				}
				for moved := samples%4 != 0; !moved || r.mayBlock(); moved = true {
					r.runFor(time.Duration(random.IntN(200)) * time.Microsecond)
				}
				from := r.registers().Rip
				r.translate(from)
				path, data := r.sampleHere()
				stops[Stopped(data)]++
				checked, ofWords := r.follow(from, path)
				branches, words = branches+checked, words+ofWords
			}
			t.Logf("%d branches agree, %d of them words; paths ended as %v", branches, words, stops)
		})
	}
}

// mayBlock reports whether the child is at a system call, where it could wait for a stopped thread.
func (r *rig) mayBlock() bool {
	regs := r.registers()
	return int64(regs.Orig_rax) >= 0 || r.instructionAt(regs.Rip).Kind == word.Trap
}

func (r *rig) instructionAt(address uint64) isa.Instruction {
	text := make([]byte, x86.MaxLen)
	in, ok := isa.DecodeX86(text[:r.code.Read(address, text)], address)
	if !ok {
		r.Fatalf("the child runs % x, which is no instruction", text)
	}
	return in
}

// follow single-steps along a path whose first instruction, at from, has just run. It counts the
// branches and the words that it could compare.
func (r *rig) follow(from uint64, path []isa.Branch) (branches, words int) {
	for start := from; branches < len(path); {
		to := r.registers().Rip
		if in := r.instructionAt(from); in.Kind != word.Plain {
			actual := isa.Branch{From: from, To: to, Kind: in.Kind, Taken: true}
			if in.Kind == word.Conditional && to != in.Target {
				actual.To, actual.Taken = in.Target, false
			}
			if path[branches] != actual {
				r.Fatalf("from %#x: branch %d, %#v, was really %#v", start, branches, path[branches], actual)
			}
			branches++
			if in.Kind.IsWord() {
				words++
			}
		}
		if from = to; branches < len(path) && !r.step() {
			break
		}
	}
	return branches, words
}
