package diff

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"phased/internal/analysis/digest"
	"phased/word"
	"phased/word/profile"
)

// A step is a stretch of a made-up run.
type step struct {
	phase   int // what the detector took it for
	seconds float64
	stacks  string // each outermost first and joined by ";". They are equally likely; with none, nothing runs
	waits   string // each as kind:function, for one thread
}

// A recording says how steps are sampled.
type recording struct {
	seed     uint64
	object   string
	slowness float64       // of the machine
	lag      time.Duration // of the phases' edges, at most
	leafOnly bool
}

func (r recording) of(steps ...step) Profile {
	random, table := rand.New(rand.NewPCG(r.seed, 1)), word.NewTable()
	timeline := &digest.Timeline{Phases: map[int]*digest.Phase{}}
	timeline.Attach.Target, timeline.Attach.Transport = "job", "bpf"
	frames := func(stack string) (numbers []uint16) {
		for _, name := range slices.Backward(strings.Split("main;"+stack, ";")) {
			numbers = append(numbers, table.Number(word.Method{Function: name, Object: "job" + r.object}))
		}
		return numbers
	}
	var ends []time.Duration
	var edge time.Duration
	for i, s := range steps {
		if s.stacks != "" {
			s.seconds *= 1 + r.slowness
		}
		timeline.Length += time.Duration(s.seconds * float64(time.Second))
		ends = append(ends, timeline.Length)
		visit := digest.Visit{Phase: s.phase, Start: edge, End: timeline.Length}
		if i < len(steps)-1 && s.phase != idle && steps[i+1].phase != idle {
			visit.End += time.Duration(random.Float64() * float64(r.lag))
		}
		if edge = visit.End; s.phase != idle {
			if timeline.Phases[s.phase] == nil {
				label, _, _ := strings.Cut(strings.Fields(s.stacks)[0], ";")
				timeline.Phases[s.phase] = &digest.Phase{ID: s.phase, Label: label}
			}
			timeline.Visits = append(timeline.Visits, visit)
			timeline.Phases[s.phase].Visits++
			timeline.Phases[s.phase].Duration += visit.End - visit.Start
		}
	}
	d := digest.New(timeline, digest.WithStacks|digest.WithWaits)
	d.Begin(profile.Header{Methods: table})
	var now time.Duration
	for i, s := range steps {
		// The rate follows the budget, so it differs from step to step and from run to run.
		period, stacks := time.Duration(1+random.IntN(4))*time.Millisecond, strings.Fields(s.stacks)
		for tick := 0; now+period < ends[i]; tick++ {
			if now += period; len(stacks) > 0 {
				sample := profile.Sample{Time: now, Period: period, Frames: frames(stacks[random.IntN(len(stacks))]), StackEnd: profile.Whole}
				if sample.At = word.New(sample.Frames[0], 0, false); r.leafOnly {
					sample.Frames, sample.StackEnd = nil, profile.NoStack
				}
				d.Sample(&sample)
			}
			if look := (profile.Waits{Time: now}); tick%10 == 0 && !r.leafOnly {
				for wait := range strings.FieldsSeq(s.waits) {
					kind, function, _ := strings.Cut(wait, ":")
					look.Waiting = append(look.Waiting, profile.Wait{Kind: profile.WaitKind(kind), Threads: 1, Frames: frames(function), StackEnd: profile.Whole})
				}
				d.Waits(&look)
			}
		}
	}
	return Profile{fmt.Sprint("file", r.seed), d}
}

// findings lists the groups that differ, each with its causes.
func findings(t *testing.T, a, b Profile) string {
	t.Helper()
	d, err := Profiles(a, b)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	var phases [2][]int
	total := 0.0
	for _, g := range d.Groups {
		total, phases[0], phases[1] = total+g.Change, append(phases[0], g.A.Phases...), append(phases[1], g.B.Phases...)
		text := fmt.Sprint(g.Label, " ", g.Verdict)
		for _, f := range g.Frames {
			text += " " + f.Function
		}
		for _, w := range g.Waits {
			text += " " + w.Kind + ":" + w.Function
		}
		if g.Verdict != Same {
			found = append(found, text)
		}
	}
	for side, p := range []Profile{a, b} {
		if slices.Sort(phases[side]); !slices.Equal(phases[side][1:], p.Timeline.IDs()) {
			t.Errorf("the groups hold the phases %v of %v", phases[side], p.Timeline.IDs())
		}
	}
	if math.Abs(total-d.Change) > 0.01 || d.Differs != (found != nil) {
		t.Errorf("the groups do not add up: %+v", d)
	}
	return strings.Join(found, "; ")
}

const (
	parsing = "parse;lex parse;lex;memcpy parse;build"
	sorting = "sort;compare sort;swap"
	packing = "pack;deflate pack;memcpy"
)

func TestFindings(t *testing.T) {
	parse, sort, pack := step{1, 4, parsing, ""}, step{2, 3, sorting, ""}, step{3, 5, packing, ""}
	job := []step{parse, sort, pack}
	pooled := func(seconds float64) []step {
		return []step{{1, 4, parsing, "event:pool"}, {idle, seconds, "", "event:pool network:fetch"}, {2, 3, sorting, "event:pool"}}
	}
	for name, c := range map[string]struct {
		a, b []step
		want string
	}{
		"other ids":     {job, []step{{7, 5, packing, ""}, {1, 3, sorting, ""}, {2, 4, parsing, ""}}, ""},
		"split":         {job, []step{parse, sort, {3, 2, packing, ""}, {4, 3, packing, ""}}, ""},
		"merged":        {job, []step{parse, {1, 3, sorting, ""}, pack}, ""},
		"cut elsewhere": {[]step{parse, {1, 3, sorting, ""}, pack}, []step{parse, {3, 3, sorting, ""}, pack}, ""},
		"clones":        {job, []step{parse, {2, 3, "sort.constprop.0;compare.isra.0.cold sort;swap.llvm.123", ""}, pack}, ""},
		"more work":     {job, []step{parse, {2, 3.3, sorting, ""}, pack}, "sort grew sort"},
		"less work":     {job, []step{{1, 2, parsing, ""}, sort, pack}, "parse shrank parse"},
		"a new callee":  {job, []step{parse, {2, 3.3, strings.Repeat(sorting+" ", 5) + "sort;check;compare", ""}, pack}, "sort grew check"},
		"a slow callee": {job, []step{parse, {2, 4.5, sorting + " sort;swap", ""}, pack}, "sort grew swap"},
		"other code":    {job, []step{parse, {2, 3, "sort;compare sort;rotate", ""}, pack}, "sort changed (swap rotate|rotate swap)"},
		"a new step":    {job, []step{parse, sort, {4, 1, "audit;pack;deflate audit;pack;memcpy", ""}, pack}, "audit came audit"},
		"replaced":      {job, []step{parse, {2, 1, "hash", ""}, pack}, "sort went sort; hash came hash"},
		"one phase":     {[]step{sort}, []step{{1, 6, "sort;bubble", ""}}, "sort grew bubble( compare| swap){2}"},
		"a longer wait": {pooled(2), pooled(2.2), "idle grew network:fetch"},
		"a wait that was part of a phase": {
			[]step{parse, {2, 1, sorting, ""}, {2, 0.5, "", "sleep:nap"}, pack}, []step{parse, {2, 1, sorting, ""}, {idle, 2, "", "sleep:nap"}, pack},
			"idle, sort grew sleep:nap",
		},
		"only waits": {[]step{{idle, 1, "", "sleep:nap"}}, []step{{idle, 2, "", "sleep:nap"}}, "idle grew sleep:nap"},
	} {
		t.Run(name, func(t *testing.T) {
			got := findings(t, recording{seed: 1}.of(c.a...), recording{seed: 2, object: "-2"}.of(c.b...))
			if !regexp.MustCompile("^" + c.want + "$").MatchString(got) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestOnlyWhatBothProfilesHaveIsCompared(t *testing.T) {
	a := recording{seed: 1, leafOnly: true}.of(step{1, 4, parsing, ""}, step{2, 3, sorting, ""}, step{3, 5, packing, ""})
	b := recording{seed: 2}.of(step{1, 4, parsing, ""}, step{2, 4.5, sorting + " sort;swap", "event:pool"}, step{3, 5, packing, ""})
	if got := findings(t, a, b); got != "sort grew swap" {
		t.Errorf("got %q", got)
	}
}

// TestRandomJobs cuts the same steps into phases at random, on machines of different speeds.
func TestRandomJobs(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 2))
		var job []step
		for i := range 3 + random.IntN(4) {
			job = append(job, step{seconds: 1 + 3*random.Float64(), stacks: fmt.Sprintf("step%d step%[1]d;inner%[1]d step%[1]d;memcpy", i)})
		}
		run := func(id uint64, slowed int) Profile {
			var steps []step
			for i, s := range job {
				if s.phase = 2*i + 1; i == slowed {
					s.seconds *= 2
				}
				switch random.IntN(8) {
				case 0:
					s.seconds /= 2
					steps = append(steps, step{s.phase + 1, s.seconds, s.stacks, ""})
				case 1:
					if i > 0 {
						s.phase = steps[len(steps)-1].phase
					}
				}
				steps = append(steps, s)
			}
			return recording{seed: 3*seed + id, slowness: 0.15 * random.Float64(), lag: 80 * time.Millisecond}.of(steps...)
		}
		a, slowed := run(0, -1), random.IntN(len(job))
		if got := findings(t, a, run(1, -1)); got != "" {
			t.Errorf("seed %d: one build differs from itself: %s", seed, got)
		}
		if got := findings(t, a, run(2, slowed)); !strings.Contains(got, fmt.Sprint(" grew step", slowed)) {
			t.Errorf("seed %d: step%d is slower, but got %q", seed, slowed, got)
		}
	}
}

func TestUnrelatedPrograms(t *testing.T) {
	_, err := Profiles(recording{seed: 1}.of(step{1, 1, sorting, ""}), recording{seed: 2}.of(step{1, 1, "render;shade", ""}))
	if err == nil || !strings.Contains(err.Error(), "unrelated programs") || !strings.Contains(err.Error(), "shade") {
		t.Errorf("got %v", err)
	}
}

func TestTextIsAScreenfulAndPrintable(t *testing.T) {
	var a, b []step
	for i := range 60 {
		stack := fmt.Sprint("\x1b[2Jstep", i)
		a, b = append(a, step{i + 1, 1, stack, ""}), append(b, step{i + 1, float64(1 + i%3/2), stack, ""})
	}
	d, err := Profiles(recording{seed: 1}.of(a...), recording{seed: 2}.of(b...))
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := d.Print(&text); err != nil || strings.Count(text.String(), "\n") > 32 || strings.Contains(text.String(), "\x1b") ||
		!strings.Contains(text.String(), "and 50 more, of which 9 differ") {
		t.Errorf("%v:\n%s", err, &text)
	}
}

func TestPhasesOfOneProfile(t *testing.T) {
	p := recording{seed: 1}.of(step{1, 1, "load;copy;memcpy", "event:pool"}, step{2, 5, "save;copy;memcpy", "event:pool lock:flush"})
	got := Phases(p.Digest, 1, 2)
	slices.SortFunc(got.Frames, func(a, b Frame) int { return strings.Compare(a.Function, b.Function) })
	if want := "{[main > load  (job) main > save  (job)] [on lock in flush]}"; fmt.Sprint(got) != want || got.Frames[1].B < 0.99 || got.Waits[0].B < 0.99 {
		t.Errorf("got %#v", got)
	}
}
