package detector

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"phased/word"
)

// calls runs in a stack that is given outermost first. A frame may name its object after an @.
func (s *simulation) calls(thread, path string) behaviour {
	var frames []uint16
	for _, frame := range slices.Backward(strings.Fields(path)) {
		function, object, elsewhere := strings.Cut(frame, "@")
		if !elsewhere {
			object = "app"
		}
		frames = append(frames, s.namer.methods.Number(word.Method{Function: function, Object: object}))
	}
	return func(*rand.Rand) Sample {
		return Sample{At: word.New(frames[0], 0, false), Frames: frames, Kernel: strings.HasSuffix(path, "[kernel]"), Thread: Thread{thread, "app"}}
	}
}

func (s *simulation) last() *Change { return s.changes[len(s.changes)-1] }

func TestLabelNamesTheJob(t *testing.T) {
	for want, paths := range map[string][2]string{
		"save":        {"main load copy", "main save rows copy"},
		"export":      {"main load", "main write@libz.so.1 export copy"},
		"deflate":     {"main load", "main app+0x40 deflate@libz.so.1"},
		"slices.Sort": {"main load", "main main.tasks.func2 slices.Sort"},
		"tcp_send":    {"main write@libc.so.6 pipe_write@[kernel]", "main write@libc.so.6 tcp_send@[kernel] copy@[kernel]"},
	} {
		s := simulate(t, DefaultMinPhase, 400)
		s.each(time.Second, s.calls("", paths[0]), s.calls("", paths[1]))
		if s.want(t, 1, 2); s.last().Label != want {
			t.Errorf("%q is called %s", paths[1], s.last().Label)
		}
	}
}

func TestLabelSharpensAndThenStays(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 400)
	save, load := s.calls("", "main store save copy"), s.calls("", "main load copy")
	s.each(time.Second, save, load, save, load, save, load, save, s.calls("", "main store purge copy"), save)
	s.want(t, 1, 2, 1, 2, 1, 2, 1, 3, 1)
	if first, second := s.changes[0].Label, s.changes[2].Label; first != "copy" || second != "store" || s.last().Label != second {
		t.Errorf("the labels are %s, %s and %s", first, second, s.last().Label)
	}
}

func TestPathThreadsAndShares(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 2000)
	const path = "clone@libc.so.6 run save rows copy"
	save := mix(0.2, s.calls("flusher", "run save header"), mix(0.5, s.calls("worker-1", path), s.calls("worker-2", path)))
	s.each(time.Second, s.calls("main", "run load"), save)
	c := s.last()
	if got := strings.Join(c.Path, " "); got != "run save rows copy" {
		t.Errorf("the path is %q", got)
	}
	if len(c.Threads) != 2 || c.Threads[0].Name != "worker-*" || c.Threads[0].Share < 0.7 || c.Threads[1].Name != "flusher" {
		t.Errorf("the threads are %v", c.Threads)
	}
	is := func(want string) func(string) bool { return func(name string) bool { return name == want } }
	if rows, flusher := c.Stacks.FunctionShare(is("rows")), c.Stacks.ThreadShare(is("flusher")); rows < 0.7 || rows+flusher < 0.99 || rows+flusher > 1.01 {
		t.Errorf("rows has %v, and flusher %v", rows, flusher)
	}
}

func TestCutStacksAndRecursionAreNoChange(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 400)
	short := s.calls("", "walk copy")
	cut := func(r *rand.Rand) Sample {
		sample := short(r)
		sample.Cut = true
		return sample
	}
	s.each(time.Second, cut, s.calls("", "main walk copy"), s.calls("", "main walk walk walk copy"), cut)
	s.want(t, 1)
}

func TestVersion1PhasesLearnStacksAndKeepTheirLabels(t *testing.T) {
	text, err := os.ReadFile("testdata/version1.phases.json")
	if err != nil {
		t.Fatal(err)
	}
	calledBy := func(caller uint16, b behaviour) behaviour {
		return func(r *rand.Rand) Sample {
			sample := b(r)
			sample.Frames = []uint16{sample.At.Method(), caller}
			return sample
		}
	}
	old := restore(t, text)
	old.run(code(10), time.Second)

	s := restore(t, text)
	s.each(2*time.Second, calledBy(50, code(10)), calledBy(51, loop(1)))
	s.want(t, 3, 1)
	if text, err = json.Marshal(s.known.Snapshot(0, s.Auto)); err != nil {
		t.Fatal(err)
	}
	s = restore(t, text)
	s.each(time.Second, calledBy(50, code(10)), calledBy(52, code(10)))
	if c := s.changes[0]; len(s.changes) != 2 || c.Phase != 3 || c.Label != old.last().Label || len(c.Path) != 2 {
		t.Errorf("got %d changes, the first %+v", len(s.changes), c)
	}
}

// Were it taken for one, that phase would learn its stacks, and not be known when it did return.
func TestNearlyIdleProgramIsNoVersion1Phase(t *testing.T) {
	text, err := os.ReadFile("testdata/version1.phases.json")
	if err != nil {
		t.Fatal(err)
	}
	for inUserSpace := range fewestSamples {
		s := restore(t, text)
		saved, left := s.known.lastID, inUserSpace
		tick, nap := s.calls("", "main tick"), s.calls("", "main nap schedule@[kernel]")
		s.run(func(r *rand.Rand) Sample {
			if left--; left >= 0 {
				return tick(r)
			}
			return nap(r)
		}, time.Second)
		if first := s.changes[0]; first.Phase <= saved {
			t.Errorf("with %d samples in user space, it is taken for phase %d", inUserSpace, first.Phase)
		}
	}
}

func TestWaitsAloneTellPhasesApart(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 100)
	waitsIn := func(path string) behaviour {
		place := s.calls("", path)
		return mix(0.5, s.calls("", "main handle"), func(r *rand.Rand) Sample {
			sample := place(r)
			sample.Waiting = true
			return sample
		})
	}
	query, lock := waitsIn("main query read@libc.so.6"), waitsIn("main take_lock futex@libc.so.6")
	s.each(2*time.Second, query, lock, query, lock)
	if s.want(t, 1, 2, 1, 2); s.last().Label != "take_lock" || s.last().Top[0].Function != "handle" {
		t.Errorf("got %+v", s.last())
	}
}

func TestCompilingAScriptIsNoChange(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 400)
	number := func(function, object string, origin word.Origin) uint16 {
		return s.namer.methods.Number(word.Method{Function: function, Object: object, Origin: origin})
	}
	main, total, sum := number("main", "node", word.Native), number("total", "cart.js", word.Script), number("sum", "cart.js", word.Script)
	runs := func(code uint16, frames ...uint16) behaviour {
		return func(*rand.Rand) Sample { return Sample{At: word.New(code, 0, false), Frames: frames} }
	}
	interpreter := number("Builtins_Add", "node", word.Native)
	s.each(time.Second, runs(interpreter, interpreter, sum, total, main), runs(number("[jit]+0x1000", "[jit]", word.Native), sum, total, main))
	if s.want(t, 1); s.last().Label != "sum" {
		t.Errorf("got %+v", s.last())
	}
}
