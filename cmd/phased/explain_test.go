package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"phased/event"
	"phased/internal/analysis/explain"
	"phased/internal/analysis/trees"
	"phased/test/needs"
	"phased/word"
)

func outputOf(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v: %s%s", cmd, err, out, &stderr)
	}
	return out
}

func decode[T any](t *testing.T, text []byte) (all []T) {
	t.Helper()
	for values := json.NewDecoder(bytes.NewReader(text)); values.More(); {
		var value T
		check(t, values.Decode(&value))
		all = append(all, value)
	}
	return all
}

// recordLoops samples testdata/loops.c for real, and returns the program and its trace.
func recordLoops(t *testing.T, level string, loops ...string) (program, trace string) {
	t.Helper()
	if needs.Root(t); runtime.GOARCH != "amd64" {
		t.Skip("needs an x86-64 CPU")
	}
	program, trace = filepath.Join(t.TempDir(), "loops"), filepath.Join(t.TempDir(), "trace")
	outputOf(t, exec.Command(needs.Program(t, "cc"), level, "-g", "-Wl,--emit-relocs", "-o", program, "testdata/loops.c"))
	outputOf(t, phased(append([]string{"record", "--source", "lookahead", "--rate", "4000", "-o", trace, program}, loops...)...))
	return program, trace
}

// shape writes trees as, for each, its outer tree, its number of traces and the trees that its trunk calls.
func shape(all []trees.Tree) (text string) {
	for _, tree := range all {
		text += fmt.Sprintf("[%d in %d: %d", tree.ID, tree.Outer, len(tree.Traces))
		for _, step := range tree.Traces[0].Steps {
			if step.Kind == trees.Call {
				text += fmt.Sprint(" calls ", step.Tree)
			}
		}
		text += "]"
	}
	return text
}

func TestTreesOfRealLoops(t *testing.T) {
	for _, level := range []string{"-O0", "-O1", "-O2"} {
		_, trace := recordLoops(t, level, "two_paths", "three_levels", "with_break", "dispatch")
		explanation := decode[explain.Explanation](t, outputOf(t, phased("explain", trace)))[0]
		for function, want := range map[string]string{
			"two_paths":    "[1 in 0: 1 calls 2][2 in 1: 2]",
			"three_levels": "[1 in 0: 1 calls 2][2 in 1: 1 calls 3][3 in 2: 1]",
			"with_break":   "[1 in 0: 2 calls 2][2 in 1: 1]", // the outer loop goes on from either way out
			"dispatch":     "[1 in 0: 7]",
		} {
			if level == "-O2" && (function == "three_levels" || function == "with_break") {
				continue // the compiler threads their outer loops, which changes the shape
			}
			i := slices.IndexFunc(explanation.Phases, func(p explain.Phase) bool { return p.Functions[0].Function.Function == function })
			if i < 0 {
				t.Fatalf("%s has no phase: %+v", function, explanation.Phases)
			}
			phase := explanation.Phases[i]
			own := slices.DeleteFunc(slices.Clone(phase.Trees), func(tree trees.Tree) bool { return tree.Function != function })
			if got := shape(own); got != want || !strings.Contains(phase.Functions[0].Line, "loops.c:") {
				t.Errorf("%s at %s is %s, want %s:\n%s\n%+v", function, level, got, want, explain.TreesText(phase.Trees), phase.Functions)
			} else if function == "two_paths" && (own[1].Traces[0].Share < 0.6 || own[1].Traces[0].Share > 0.9) {
				t.Errorf("three turns in four follow the trunk, not %v", own[1].Traces[0].Share)
			}
		}
	}
}

type exportedBranch struct {
	Function string
	Offset   int
	Taken    int
	NotTaken int `json:"not_taken"`
}

func TestDiffAndBranchesShowOnlyWhatCanHappen(t *testing.T) {
	_, trace := recordLoops(t, "-O2", "0", "1", "dispatch")
	starts := ofKind(watch(t, phased("replay", trace)).finish(), event.PhaseStart)
	if len(starts) != 3 {
		t.Fatalf("got:\n%s", describe(starts))
	}
	flips := decode[explain.Diff](t, outputOf(t, phased("explain", trace, "--diff", "1", "2")))[0]
	if len(flips.Flipped) != 1 || flips.Flipped[0].A < 0.98 || flips.Flipped[0].B > 0.02 || len(flips.Rose) > 0 && flips.Rose[0].B > 0.1 {
		t.Errorf("got %+v", flips)
	}
	text := string(outputOf(t, phased("explain", "--diff", "2", "3", trace, "--format", "text")))
	if !regexp.MustCompile(`(?s)rose.*dispatch.*fell.*biased`).MatchString(text) {
		t.Errorf("got:\n%s", text)
	}
	all := decode[exportedBranch](t, outputOf(t, phased("export", trace, "--format", "branches")))
	all = slices.DeleteFunc(all, func(b exportedBranch) bool { return b.Function != "biased" })
	if len(all) != 4 || all[0].NotTaken > 0 || all[0].Taken < 1000 || all[1].Taken > 0 || all[1].NotTaken < 1000 {
		t.Errorf("got %+v", all)
	}
}

func TestExportsAreReadByTheirTools(t *testing.T) {
	program, trace := recordLoops(t, "-O2", "two_paths", "dispatch")
	out := filepath.Join(t.TempDir(), "out")
	export := func(format string, flags ...string) []byte {
		outputOf(t, phased(append([]string{"export", trace, "--format", format, "-o", out}, flags...)...))
		text, err := os.ReadFile(out)
		check(t, err)
		return text
	}
	t.Run("pprof", func(t *testing.T) {
		export("pprof")
		top := string(outputOf(t, exec.Command("go", "tool", "pprof", "-top", "-tagfocus", "phase=^2$", out)))
		if !regexp.MustCompile(`cum%\n.* dispatch\n`).MatchString(top) {
			t.Errorf("got:\n%s", top)
		}
	})
	t.Run("perfetto", func(t *testing.T) {
		type slice struct {
			Name, Ph string
			Ts, Dur  int
		}
		events := decode[struct{ TraceEvents []slice }](t, export("perfetto"))[0].TraceEvents
		events = slices.DeleteFunc(events, func(s slice) bool { return s.Ph != "X" })
		if len(events) != 2 || events[1].Name != "2 dispatch" || events[0].Dur < 4e5 || events[0].Ts+events[0].Dur > events[1].Ts {
			t.Errorf("got %+v", events)
		}
	})
	t.Run("words", func(t *testing.T) {
		raw := export("words", "--phase", "2")
		table, err := os.ReadFile(out + ".methods")
		check(t, err)
		middle := word.Word(binary.LittleEndian.Uint32(raw[len(raw)/8*4:]))
		if methods := decode[struct{ Function string }](t, table); methods[middle.Method()].Function != "dispatch" && methods[middle.Method()].Function != "main" {
			t.Errorf("the middle word is in %v", methods[middle.Method()])
		}
		whole := export("words")
		events := watch(t, phased("replay", "--input", "words", out)).finish()
		recorded := watch(t, phased("replay", trace)).await(event.Detach)
		if words := events[len(events)-1].Words; words != recorded.Words || int(words) != len(whole)/4 {
			t.Errorf("%d of %d words came back", words, recorded.Words)
		}
	})
	t.Run("bolt", func(t *testing.T) {
		export("bolt", "--phase", "1")
		bolt := needs.Program(t, "llvm-bolt-19")
		log := string(outputOf(t, exec.Command(bolt, program, "-aggregate-only", "-pa", "-p", out, "-o", out+".fdata")))
		if !strings.Contains(log, "traces mismatching disassembled function contents: 0 ") {
			t.Errorf("BOLT disagrees with the profile:\n%s", log)
		}
		outputOf(t, exec.Command(bolt, program, "-data", out+".fdata", "-reorder-blocks=ext-tsp", "-o", program+".bolt"))
		if got, want := outputOf(t, exec.Command(program+".bolt")), outputOf(t, exec.Command(program)); !bytes.Equal(got, want) {
			t.Errorf("the optimised program prints %s, and the original %s", got, want)
		}
	})
}
