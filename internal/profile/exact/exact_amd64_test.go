package exact

import (
	"context"
	"encoding/binary"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"phased/internal/isa"
	"phased/internal/proc/launch"
	"phased/internal/profile/encode"
	"phased/internal/symbols/addrspace"
	"phased/test/needs"
	"phased/word"
)

// A log is a witness that gives each stretch of branches to a function, while its code is still mapped.
type log struct {
	branches map[*addrspace.Space][]isa.Branch
	use      func(*addrspace.Space, []isa.Branch)
}

func (l *log) Branch(_ int, code *addrspace.Space, b isa.Branch) {
	l.branches[code] = append(l.branches[code], b)
}

func (l *log) Remapping(code *addrspace.Space) {
	l.use(code, l.branches[code])
	delete(l.branches, code)
}

func follow(ctx context.Context, t *testing.T, methods *word.Table, use func(*addrspace.Space, []isa.Branch), args ...string) int {
	t.Helper()
	program := filepath.Join(t.TempDir(), "branches")
	if out, err := exec.Command(needs.Program(t, "cc"), "-O2", "-pthread", "-o", program, "testdata/branches.c").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	command, err := launch.Hold(append([]string{program}, args...))
	if err != nil {
		t.Fatal(err)
	}
	end, err := Follow(ctx, command, command.Start, methods, &log{map[*addrspace.Space][]isa.Branch{}, use})
	if err != nil {
		command.Close()
		needs.Missing(t, err.Error())
	}
	return launch.Status(end.Status)
}

func TestEveryBranchIsSeenOnce(t *testing.T) {
	var methods word.Table
	got := map[string][2]int{}
	status := follow(t.Context(), t, &methods, func(code *addrspace.Space, branches []isa.Branch) {
		for _, b := range branches {
			if name := methods.Method(code.Word(b.From).Method()).Function; strings.HasPrefix(name, "in_") && b.Kind.IsWord() {
				counts := got[name]
				counts[code.Word(b.From).WithTaken(b.Taken)&1]++
				got[name] = counts
			}
		}
	}, "everything")
	want := map[string][2]int{"in_main": {1, 99}, "in_thread": {1, 99}, "in_child": {1, 99}, "in_handler": {2, 198}}
	if status != 7 || !maps.Equal(got, want) {
		t.Errorf("got status %d and %v", status, got)
	}
}

func TestCommandRunsOnWhenLeft(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	status := follow(ctx, t, new(word.Table), func(_ *addrspace.Space, branches []isa.Branch) {
		if len(branches) > 0 {
			cancel()
		}
	}, "everything")
	if status != 7 {
		t.Errorf("the status is %d", status)
	}
}

// stackOf returns what hardware would record of some branches: the taken ones, newest first.
func stackOf(branches []isa.Branch) (stack []byte) {
	for _, b := range slices.Backward(branches) {
		if b.Taken {
			stack, _ = binary.Append(stack, binary.LittleEndian, [3]uint64{b.From, b.To, 0})
		}
	}
	return stack
}

func TestHardwareStacksDecodeToTheExactBranches(t *testing.T) {
	var methods word.Table
	encoder, compared := encode.New(&methods, true), map[bool]int{}
	follow(t.Context(), t, &methods, func(code *addrspace.Space, branches []isa.Branch) {
		var taken []int
		for i, b := range branches {
			if b.Taken {
				taken = append(taken, i)
			}
		}
		// Each stack has 32 records, and begins with the last of the one before.
		for ; len(taken) > 1; taken = taken[min(31, len(taken)):] {
			want := branches[taken[0] : taken[min(31, len(taken)-1)]+1]
			stack := stackOf(want)
			if got := encoder.DecodeBranches(code, stack); !slices.Equal(got, want) {
				t.Fatalf("got\n%v, want\n%v", got, want)
			}
			for _, b := range want {
				compared[b.Taken]++
			}
			checkQuirks(t, encoder, code, stack, want)
		}
	})
	if compared[true] < 5000 || compared[false] < 5000 {
		t.Errorf("too few were compared: %v", compared)
	}
}

// checkQuirks adds what real CPUs do to a stack.
func checkQuirks(t *testing.T, encoder *encode.Encoder, code *addrspace.Space, stack []byte, want []isa.Branch) {
	wrongPath, _ := binary.Append(nil, binary.LittleEndian, [3]uint64{want[0].From, want[0].To, 1 << 24})
	quirks := map[string][]byte{
		"empty records":         slices.Concat(stack, make([]byte, 2*encode.EntrySize)),
		"a record off the path": slices.Concat(stack[:encode.EntrySize], wrongPath, stack[encode.EntrySize:]),
	}
	if newest := want[len(want)-1]; newest.To > newest.From {
		quirks["a repeat of the newest"] = slices.Concat(stack[:encode.EntrySize], stack)
	}
	for name, quirky := range quirks {
		if got := encoder.DecodeBranches(code, quirky); !slices.Equal(got, want) {
			t.Fatalf("with %s: got\n%v, want\n%v", name, got, want)
		}
	}
}
