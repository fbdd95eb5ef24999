package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"phased/event"
	"phased/internal/analysis/explain"
	"phased/internal/profile/trace"
	"phased/test/needs"
	"phased/word"
	"phased/word/profile"
)

// announcedTrace writes a trace of visits to phases 7, 9 and 7, each of which plays all the stacks 100 times. A stack
// is outermost first. A frame that begins with sys_ is the kernel's, and a stack that begins with ? is cut short.
func announcedTrace(t *testing.T, stacks ...string) string {
	var out bytes.Buffer
	methods, epoch, now := new(word.Table), time.Unix(1e9, 0), time.Duration(0)
	w := trace.NewWriter(&out, trace.Context{Announced: true}, func(err error) { t.Fatal(err) })
	announce := func(kind event.Kind, phase int, label string, since time.Duration) {
		e := event.Event{Common: event.Common{Kind: kind, Time: event.Time{Time: epoch.Add(now)}, Since: event.Time{Time: epoch.Add(since)}, Phase: phase, Label: label}}
		e.DurationMS, e.Top = (now - since).Milliseconds(), []event.Function{}
		text, err := json.Marshal(e)
		check(t, err)
		w.Event(text)
	}
	w.Begin(profile.Header{Epoch: epoch, Methods: methods})
	announce(event.Attach, 0, "", 0)
	for visit, phase := range []int{7, 9, 7} {
		since, label := now, fmt.Sprint("label", visit)
		announce(event.PhaseStart, phase, label, since)
		for i, stack := range slices.Repeat(stacks, 100) {
			s := profile.Sample{Time: now, Period: time.Millisecond, StackEnd: profile.Whole, Thread: profile.Thread{Name: fmt.Sprint("worker", i%2), Process: "app"}}
			for depth, name := range strings.Split(stack, " ") {
				m := word.Method{Function: name, Object: "app", Path: "/app", Start: uint64(depth)} // as if inlined in several places
				if s.Kernel = strings.HasPrefix(name, "sys_"); s.Kernel {
					m = word.Method{Function: name, Object: "[kernel]"}
				}
				if name == "?" {
					s.StackEnd = profile.NoRule
				} else {
					s.Frames = slices.Insert(s.Frames, 0, methods.Number(m))
				}
			}
			s.At = word.New(s.Frames[0], 0, false)
			s.Words = []word.Word{s.At}
			w.Sample(&s)
			now += s.Period
		}
		announce(event.PhaseEnd, phase, label, since)
	}
	announce(event.Detach, 0, "", 0)
	w.End(profile.Summary{Time: now})
	path := filepath.Join(t.TempDir(), "trace")
	check(t, os.WriteFile(path, out.Bytes(), 0o600))
	return path
}

var fourStacks = []string{"main save save pack", "main save", "main save sys_write", "? a;b\n pack"}

func TestCallTreeOfAnAnnouncedPhase(t *testing.T) {
	path := announcedTrace(t, fourStacks...)
	phase := decode[explain.Explanation](t, outputOf(t, phased("explain", path)))[0].Phases[0]
	if got := fmt.Sprint(phase.Phase, phase.Visits, phase.Label, phase.Threads); got != "7 2label2[{worker* app 1}]" {
		t.Errorf("got %s", got)
	}
	want := `
  total    own
    75%         ├ main  (app)
    75%    25%  │ save
    25%    25%  │ ├ pack
    25%    25%  │ └ sys_write  [kernel]
    25%         └ [cut short]
    25%           a;b\n  (app)
    25%    25%    pack
`
	if text := string(outputOf(t, phased("explain", path, "--format", "text", "--phase", "9"))); !strings.Contains(text, want) {
		t.Errorf("got:\n%s", text)
	}
	page := filepath.Join(t.TempDir(), "page")
	outputOf(t, phased("report", path, "-o", page))
	if text, err := os.ReadFile(page); err != nil || !bytes.Contains(text, []byte("label2")) {
		t.Errorf("the report lacks the announced label: %v", err)
	}
	if afresh := outputOf(t, phased("replay", path, "--min-phase", "100ms")); bytes.Contains(afresh, []byte("label2")) {
		t.Errorf("a flag of the detector gives the announced events:\n%s", afresh)
	}
}

func TestCallTreeFitsAScreen(t *testing.T) {
	var stacks []string
	for i := range 30 {
		stacks = append(stacks, fmt.Sprint(strings.Repeat("ping pong ", 30), "label1 ", strings.Repeat("tick tock ", 30), "leaf", min(i, 25)))
	}
	text := string(outputOf(t, phased("explain", announcedTrace(t, stacks...), "--format", "text", "--phase", "9")))
	_, tree, _ := strings.Cut(text, "total    own\n")
	if strings.Count(tree, "\n") > 24 || !strings.Contains(tree, "label1\n") || !strings.Contains(tree, "17%  leaf25") || !strings.Contains(tree, "… 56 more") {
		t.Errorf("got:\n%s", text)
	}
}

func TestStacksAreExported(t *testing.T) {
	path := announcedTrace(t, fourStacks...)
	const want = "[cut short];a:b\\n;pack N\nmain;save N\nmain;save;save;pack N\nmain;save;sys_write N\n"
	for count, flags := range map[string][]string{"300": nil, "200": {"--phase", "7"}, "100": {"--phase", "9"}} {
		if got := outputOf(t, phased(append([]string{"export", path, "--format", "folded"}, flags...)...)); string(got) != strings.ReplaceAll(want, "N", count) {
			t.Errorf("%v gives:\n%s", flags, got)
		}
	}
	p, err := pprof.ParseData(outputOf(t, phased("export", path, "--format", "pprof", "--phase", "7")))
	check(t, err)
	var got []string
	for _, s := range p.Sample {
		line := fmt.Sprint(s.Value[0], s.Label["label"], s.Label["thread"])
		for _, at := range s.Location {
			line += " " + at.Line[0].Function.Name
		}
		got = append(got, line)
	}
	if !slices.Equal(got, []string{
		"200 [label2] [worker0] pack save save main", "200 [label2] [worker1] save main",
		"200 [label2] [worker0] sys_write save main", "200 [label2] [worker1] pack a;b\n [cut short]",
	}) {
		t.Errorf("got %q", got)
	}
}

func TestProfileWithoutStacksHasNoCallTree(t *testing.T) {
	const path = "../../internal/profile/trace/testdata/version1.trace"
	if text := outputOf(t, phased("explain", path)); bytes.Contains(text, []byte(`"calls"`)) || bytes.Contains(text, []byte(`"threads"`)) {
		t.Errorf("got %s", text)
	}
	if text := outputOf(t, phased("export", path, "--format", "folded")); bytes.Count(text, []byte("\n")) != 39 || bytes.Contains(text, []byte(";")) {
		t.Errorf("got %s", text)
	}
}

func TestFoldedStacksCoverAllProcesses(t *testing.T) {
	needs.PerfEvents(t)
	perf, program := needs.Program(t, "perf"), filepath.Join(t.TempDir(), "spin")
	cc := exec.Command(needs.Program(t, "cc"), "-xc", "-o", program, "-")
	cc.Stdin = strings.NewReader(twoSpinners)
	check(t, cc.Run())
	data := program + ".data"
	outputOf(t, exec.Command(perf, "record", "-qN", "-F", "500", "-e", "cpu-clock:u", "--call-graph", "dwarf", "-o", data, program))
	folded, samples := string(outputOf(t, phased("export", data, "--format", "folded"))), 0
	for line := range strings.Lines(folded) {
		count, err := strconv.Atoi(strings.TrimSpace(line[strings.LastIndex(line, " "):]))
		check(t, err)
		samples += count
	}
	want := bytes.Count(outputOf(t, exec.Command(perf, "script", "-i", data, "-F", "pid")), []byte("\n"))
	if samples != want || !strings.Contains(folded, ";main ") {
		t.Errorf("perf has %d samples, and phased:\n%s", want, folded)
	}
}

func TestDamagedTraceKeepsTheContractOfEvents(t *testing.T) {
	var stacks []string
	for i := range 40 { // enough to fill several frames
		stacks = append(stacks, fmt.Sprint(strings.Repeat("f", 30_000), i))
	}
	path := announcedTrace(t, stacks...)
	whole, err := os.ReadFile(path)
	check(t, err)
	for at := len(whole) / 5; at < len(whole); at += len(whole) / 5 {
		for _, file := range [][]byte{whole[:at], slices.Concat(whole[:at], []byte("damage"), whole[at:])} {
			check(t, os.WriteFile(path, file, 0o600))
			events := decode[event.Event](t, outputOf(t, phased("replay", path)))
			if checkOrder(t, events); events[0].Kind != event.Attach || events[len(events)-1].Kind != event.Detach {
				t.Errorf("got:\n%s", describe(events))
			}
			outputOf(t, phased("explain", path))
			outputOf(t, phased("export", path, "--format", "perfetto"))
		}
	}
}
