package runtimes

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"phased/test/chains"
	"phased/test/needs"
	"phased/test/testbed"
	"phased/word"
	phases "phased/word/profile"
)

// nodeCalls are all the calls among the functions of testdata/chains.js, by caller.
var nodeCalls = map[string][]string{
	"own_main":          {"own_calls", "own_closures", "own_builtins", "own_regexp", "own_classes", "own_anonymous", "own_generators", "own_resumed", "own_odd", "own_even"},
	"own_calls":         {"own_outer"},
	"own_outer":         {"own_inner"},
	"own_inner":         {"own_spin"},
	"own_closures":      {"own_left", "own_right"},
	"own_left":          {"own_first"},
	"own_right":         {"own_second"},
	"own_first":         {"own_spin"},
	"own_second":        {"own_spin"},
	"own_builtins":      {"own_compare"},
	"own_compare":       {"own_spin"},
	"own_classes":       {"own_Cart", "get own_total"},
	"own_Cart":          {"own_spin"},
	"get own_total":     {"own_spin"},
	"own_anonymous":     {"shop.own_inferred", "<anonymous:50:27>"},
	"shop.own_inferred": {"own_spin"},
	"<anonymous:50:27>": {"own_spin"},
	"own_generators":    {"own_generator"},
	"own_generator":     {"own_spin"},
	"own_resumed":       {"own_spin"},
	"own_odd":           {"compile", "own_oddly"},
	"own_even":          {"compile", "own_evenly"},
}

// A node runs testdata/chains.js.
type node struct{ rig }

func eachNode(t *testing.T, test func(*testing.T, node)) {
	eachInstallation(t, "node", func(t *testing.T, r rig) { test(t, node{r}) })
}

func (n node) release(t *testing.T) string {
	major, _, _ := strings.Cut(string(n.run(t, n.path, "--version")), ".")
	return "node " + strings.TrimPrefix(major, "v")
}

// record starts the program, attaches to it, and returns the trace's path.
func (n node) record(t *testing.T, flags string) string {
	t.Helper()
	if n.release(t) == "node 24" { // its Maglev does not record where it has inlined
		flags += " --no-maglev-inlining"
	}
	pid, _ := n.start(t, append(strings.Fields(flags), n.bed.Path("testdata/chains.js"))...)
	duration := "2s"
	if strings.Contains(flags, "--expose-gc") {
		duration = "6s"
	}
	return n.attach(t, pid, "600", duration)
}

// nodeReaches reports whether one function calls another, directly or, if allowed, through others.
func nodeReaches(caller, callee string, throughOthers bool) bool {
	return slices.ContainsFunc(nodeCalls[caller], func(f string) bool { return f == callee || throughOthers && nodeReaches(f, callee, true) })
}

// checkChains wants the same names in every tier, version and run.
func (n node) checkChains(t *testing.T, flags string) []chains.Stack {
	stacks := chains.Read(t, n.record(t, flags))
	machinery := regexp.MustCompile(`^\[jit\]|^Builtins_.*(Handler$|Trampoline|Baseline|Entry|IC)`)
	spin := word.Method{Function: "own_spin", Object: "chains.js", Path: n.bed.Path("testdata/chains.js"), Start: 4, Origin: word.Script}
	for _, s := range stacks {
		var own []string
		for _, m := range s.User {
			if m.Origin == word.Script {
				own = append(own, m.Function)
			}
			if machinery.MatchString(m.Function) && s.End != phases.NoStack || m.Function == spin.Function && m != spin ||
				strings.HasPrefix(m.Object, "node:") != (m.Origin == word.ScriptLibrary) {
				t.Fatalf("a stack has %+v: %s", m, s)
			}
		}
		// The top level of the program, and the callback of its promise, have no names.
		if len(own) > 0 && strings.HasPrefix(own[0], "<anonymous") && nodeCalls[own[0]] == nil {
			own = own[1:]
		}
		for i, callee := range own {
			isRoot := callee == "own_main" || callee == "own_resumed" || s.End != phases.Whole
			isCompiled := i > 0 && own[i-1] == "compile"
			if i == 0 && !isRoot || i > 0 && !isCompiled && !nodeReaches(own[i-1], callee, s.End != phases.Whole) {
				t.Errorf("%s has the wrong caller in %q", callee, own)
			}
		}
	}
	return stacks
}

// checkWhole also wants nearly all stacks to be whole, and each case to show.
func (n node) checkWhole(t *testing.T, flags string) {
	const newCode = 30 // stacks whose code is first seen after their tick, however many there are in all
	var all, whole int
	var shown strings.Builder
	for _, s := range n.checkChains(t, flags) {
		switch s.End { // on a busy machine the ring fills while symbols load, and then stacks are not copied whole
		case phases.Whole:
			all, whole = all+1, whole+1
		case phases.NoRule:
			all++
		}
		shown.WriteString(s.String() + "\n")
	}
	if t.Logf("%d of %d stacks are whole", whole, all); all-whole > newCode+all*3/100 {
		t.Error("too many stacks are cut short")
	}
	for _, pattern := range []string{
		`uv_run .*processImmediate own_main own_calls own_outer own_inner own_spin`, `own_builtins Builtins_ArrayPrototypeSort .*own_compare`,
		`own_regexp .*(\[regexp\]|Irregexp)`, `own_(first|second) own_spin`, `get own_total`, `shop.own_inferred`, `<anonymous:50:27>`, `own_generator own_spin`,
		`RunMicrotasks .*own_resumed own_spin`,
	} {
		if !regexp.MustCompile(pattern).MatchString(shown.String()) {
			t.Errorf("no stack shows %q", pattern)
		}
	}
}

func TestNodeChains(t *testing.T) {
	eachNode(t, func(t *testing.T, n node) {
		needs.Root(t)
		for tier, flags := range map[string]string{
			"default":     "",
			"interpreted": "--max-lazy --no-sparkplug --no-opt --no-maglev",
			"baseline":    "--always-sparkplug --no-opt --no-maglev",
			"maglev":      "--maglev --no-opt",
		} {
			t.Run(tier, func(t *testing.T) { n.checkWhole(t, flags) })
		}
		t.Run("moved and freed", func(t *testing.T) {
			stacks := n.checkChains(t, "--expose-gc --compact-on-every-full-gc --max-semi-space-size=1")
			if !slices.ContainsFunc(stacks, func(s chains.Stack) bool { return strings.Contains(s.String(), "own_main") }) {
				t.Error("no stack has names")
			}
		})
	})
}

func TestNodeWithoutPrivilege(t *testing.T) {
	skipUnderYama(t)
	eachNode(t, func(t *testing.T, n node) {
		n.dropPrivilege()
		n.checkWhole(t, "")
	})
}

func TestWhatUsersSeeOfNode(t *testing.T) {
	eachNode(t, func(t *testing.T, n node) {
		needs.Root(t)
		trace, phased := n.record(t, ""), n.bed.Path("phased")
		events, err := testbed.ParseEvents(n.run(t, phased, "replay", "--format=json", trace))
		if err != nil || !slices.Equal(events[0].Runtimes, []string{n.release(t)}) || !strings.Contains(events[0].String(), n.release(t)) {
			t.Fatalf("the events are %v: %v", events, err)
		}
		text := n.run(t, phased, "explain", "--format=text", trace)
		if !regexp.MustCompile(`(?m)^ +[\d.]+%  own_spin  \(chains.js:4\)$`).Match(text) || regexp.MustCompile(`%  \[jit\]`).Match(text) {
			t.Errorf("explain says:\n%s", text)
		}
		exported, err := profile.Parse(bytes.NewReader(n.run(t, phased, "export", "--format=pprof", "-o", "/dev/stdout", trace)))
		if err != nil {
			t.Fatal(err)
		}
		if !slices.ContainsFunc(exported.Function, func(f *profile.Function) bool {
			return f.Name == "own_spin" && f.Filename == n.bed.Path("testdata/chains.js") && f.StartLine == 4
		}) {
			t.Error("pprof lacks own_spin with its file and line")
		}
	})
}
