// Package chains holds programs whose call chains are known, and checks the stacks that were taken from them.
//
// Each program runs its cases in turn, and names its thread after the case that is running.
package chains

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"phased/internal/profile/perfdata"
	"phased/internal/profile/trace"
	"phased/internal/symbols/kernel"
	"phased/word"
	"phased/word/profile"
)

// A Stack is one sample's functions, outermost first.
type Stack struct {
	Thread       string
	User, Kernel []word.Method
	End          profile.StackEnd
}

func (s Stack) String() string {
	var names []string
	for _, m := range slices.Concat(s.User, s.Kernel) {
		names = append(names, m.Function)
	}
	return strings.Join(names, " ")
}

type reader struct {
	profile.Discard
	methods *word.Table
	stacks  *[]Stack
}

func (r *reader) Begin(h profile.Header) { r.methods = h.Methods }

func (r *reader) Sample(s *profile.Sample) {
	stack := Stack{Thread: s.Thread.Name, End: s.StackEnd}
	for _, number := range slices.Backward(s.Frames) {
		if m := r.methods.Method(number); m.Object == kernel.Object {
			stack.Kernel = append(stack.Kernel, m)
		} else {
			stack.User = append(stack.User, m)
		}
	}
	*r.stacks = append(*r.stacks, stack)
}

// Read returns the stacks of a trace, or of a file whose name ends in perf.data.
func Read(t testing.TB, path string) (stacks []Stack) {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	warn := func(err error) { t.Log(err) }
	if strings.HasSuffix(path, "perf.data") {
		err = perfdata.Read(file, file, perfdata.Options{Warn: warn}, func() (profile.Sink, error) { return &reader{stacks: &stacks}, nil })
	} else {
		err = trace.Read(file, func(trace.Context) (profile.Sink, error) { return &reader{stacks: &stacks}, nil }, warn)
	}
	if err != nil {
		t.Fatal(err)
	}
	return stacks
}

// A Program is what is known of the calls in a program.
type Program struct {
	// Own finds the short name of one of the program's own functions, in its first group.
	Own   *regexp.Regexp
	Cases []Case
}

// A Case is a piece of work, which runs on threads of its name.
type Case struct {
	Name string
	// Chains are all that its stacks can be, outermost first. A * stands for any number of frames of libraries and
	// runtimes, which may also lie outside and inside any chain.
	Chains []string
	// Shows is a pattern that some stack must match.
	Shows string
	// Cut says that its stacks need not be whole: with any copy, or with only one region of memory.
	Cut, CutByPerf bool
}

// A Way is how the stacks were taken.
type Way int

// The ways.
const (
	BPF           Way = iota
	PerfCopy          // perf copies the top of one stack
	FramePointers     // the kernel follows them, and so misses the caller of a function that has none
)

// Check fails the test if a stack has a wrong frame, or if many are cut short.
func (p Program) Check(t *testing.T, stacks []Stack, way Way) {
	t.Helper()
	for _, c := range p.Cases {
		var all, whole, shown int
		var wrong, cut []Stack
		shows := regexp.MustCompile(c.Shows)
		for _, s := range stacks {
			if s.Thread != c.Name {
				continue
			}
			all++
			if !p.allows(p.outline(s), s.End == profile.Whole, way) {
				wrong = append(wrong, s)
			}
			if s.End == profile.Whole {
				whole++
			} else if !strings.Contains(s.String(), "rt_sigreturn") { // which is replacing the registers
				cut = append(cut, s)
			}
			if shows.MatchString(s.String()) {
				shown++
			}
		}
		t.Logf("%s: %d stacks, %d whole", c.Name, all, whole)
		mayBeCut := c.Cut || c.CutByPerf && way != BPF || way == FramePointers
		switch {
		case len(wrong) > 0:
			t.Errorf("%s: %d stacks are wrong, such as: %.900s", c.Name, len(wrong), wrong[0])
		case c.Name == "kernel" && way != BPF: // which has few ticks or none in user space
		case !mayBeCut && len(cut) > 2+all/10:
			t.Errorf("%s: %d stacks of %d are cut short, such as: %.900s (%d)", c.Name, len(cut), all, cut[len(cut)/2], cut[len(cut)/2].End)
		case shown == 0 && (all == 0 || way != FramePointers):
			t.Errorf("%s: none of %d stacks shows %q", c.Name, all, c.Shows)
		}
	}
}

// outline returns a stack's own functions, with a * for each run of others between them.
func (p Program) outline(s Stack) (names []string) {
	between := false
	for _, m := range s.User {
		own := p.Own.FindStringSubmatch(m.Function)
		if own == nil {
			between = len(names) > 0
			continue
		}
		if between {
			names = append(names, "*")
		}
		names, between = append(names, own[1]), false
	}
	return names
}

// allows reports whether each call in an outline is one that the program makes, and a whole one starts where it must.
// Any case will do, since samples from before a gap can have their thread's later name.
func (p Program) allows(outline []string, isWhole bool, way Way) bool {
	calls, roots := map[[2]string]bool{}, map[string]bool{}
	var all []string
	for _, c := range p.Cases {
		all = append(all, c.Chains...)
	}
	for _, text := range all {
		chain := strings.Fields(text)
		roots[chain[0]] = true
		for i, caller := range chain {
			for j, callee := range chain[i+1:] {
				if j == 0 || way == FramePointers {
					calls[[2]string{caller, callee}] = true
				}
			}
		}
	}
	// Between its cases, a program runs only these.
	if len(outline) == 0 || slices.Contains(outline, "next") || len(outline) == 1 && outline[0] == "main" {
		return true
	}
	for i := range outline[1:] {
		if !calls[[2]string(outline[i:])] {
			return false
		}
	}
	return !isWhole || roots[outline[0]] || way == FramePointers
}

// CheckKernel fails the test unless many ticks of the case that reads a file have the kernel's frames for that,
// on top of the function that asked.
func (p Program) CheckKernel(t *testing.T, stacks []Stack) {
	t.Helper()
	var all, reading int
	for _, s := range stacks {
		if s.Thread != "kernel" {
			continue
		}
		if all++; strings.Contains(s.String(), " vfs_read ") && slices.Equal(p.outline(s), []string{"main", "kernel"}) {
			reading++
		}
	}
	if reading < all/4 {
		t.Errorf("%d of %d stacks are in vfs_read under the program's function", reading, all)
	}
}
