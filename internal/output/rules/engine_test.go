package rules

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"phased/event"
)

// A bench runs rules whose commands write their names to a file.
type bench struct {
	*Engine
	t    *testing.T
	file string
	mu   sync.Mutex
	logs string
}

func newBench(t *testing.T) *bench {
	b := &bench{t: t, file: filepath.Join(t.TempDir(), "done")}
	b.Engine = Start(false, func(err error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.logs += err.Error()
	})
	return b
}

func (b *bench) say(word string) []string {
	return []string{"sh", "-c", "printf '%s ' " + word + " >> " + b.file}
}

func (b *bench) send(kind event.Kind, target, label string) {
	now := event.Time{Time: time.Now()}
	b.Send(&event.Event{Common: event.Common{Kind: kind, Target: target, Label: label, Time: now, Since: now}}, nil)
}

func (b *bench) await(want string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(time.Millisecond) {
		if got, _ := os.ReadFile(b.file); string(got) == want {
			return
		} else if time.Now().After(deadline) || !strings.HasPrefix(want, string(got)) {
			b.t.Fatalf("the commands were %q, want %q", got, want)
		}
	}
}

func (b *bench) finish(want string) {
	b.t.Helper()
	if err := b.Close(); err != nil {
		b.t.Fatal(err)
	}
	b.await(want)
}

func TestPhaseMustHold(t *testing.T) {
	b := newBench(t)
	b.SetRules([]Rule{
		{When: Condition{Label: "a"}, Hold: time.Hour, Run: b.say("never"), Undo: b.say("nor-this")},
		{When: Condition{Label: "a"}, Hold: 20 * time.Millisecond, Run: b.say("run"), Undo: b.say("undo")},
	})
	b.send(event.PhaseStart, "t", "a")
	b.Advance("t", 0, 19*time.Millisecond)
	b.Advance("other", 0, 2*time.Hour)
	b.send(event.PhaseEnd, "t", "a")
	b.send(event.PhaseStart, "t", "a")
	b.Advance("t", 0, 20*time.Millisecond)
	b.Advance("t", 0, time.Minute)
	b.await("run ")
	b.finish("run undo ")
}

func TestSharedRunIsUndoneByTheLast(t *testing.T) {
	b := newBench(t)
	rule := func(target string) Rule { return Rule{Target: target, Run: b.say("run"), Undo: b.say("undo")} }
	b.SetRules([]Rule{rule("x"), rule("y"), {When: Condition{Idle: true}, Run: b.say("idle")}})
	b.send(event.PhaseStart, "x", "a")
	b.send(event.PhaseStart, "y", "a")
	b.await("run run ")
	b.send(event.PhaseEnd, "x", "a")
	b.send(event.Idle, "x", "")
	b.await("run run idle ")
	b.send(event.PhaseEnd, "y", "a")
	b.finish("run run idle undo ")
}

func TestReloadKeepsUndoesAndStartsRules(t *testing.T) {
	b := newBench(t)
	rule := func(name string) Rule { return Rule{Run: b.say(name), Undo: b.say("un" + name)} }
	b.SetRules([]Rule{rule("kept"), rule("gone")})
	b.send(event.PhaseStart, "t", "a")
	b.await("kept gone ")
	b.SetRules([]Rule{rule("new"), rule("kept")})
	b.await("kept gone ungone new ")
	b.SetRules([]Rule{rule("new"), rule("kept")})
	b.send(event.PhaseStart, "other", "a")
	b.await("kept gone ungone new new kept ")
	b.finish("kept gone ungone new new kept unnew unkept ")
}

func TestSlowCommandIsKilledAndStaleOnesAreDropped(t *testing.T) {
	b := newBench(t)
	slow := b.say("slow")
	slow[2] += "; sleep 1000"
	b.SetRules([]Rule{
		{When: Condition{Label: "a"}, Run: slow, Undo: b.say("undo"), Timeout: time.Second},
		{When: Condition{Label: "b"}, Run: b.say("stale"), Undo: b.say("nor-this")},
	})
	b.send(event.PhaseStart, "t", "a")
	b.await("slow ")
	b.mu.Lock() // holds the engine at its report of the timeout
	for range 100 {
		b.send(event.PhaseStart, "t", "b")
	}
	b.send(event.Detach, "t", "")
	b.mu.Unlock()
	b.finish("slow undo ")
	if !strings.Contains(b.logs, "killed after 1s") || b.Counts() != (Counts{Succeeded: 1, Failed: 1}) {
		t.Errorf("got %q and %+v", b.logs, b.Counts())
	}
}

func TestConditions(t *testing.T) {
	start := &event.Event{
		Common:  event.Common{Kind: event.PhaseStart, Phase: 3, Label: "compress/flate.(*w).find[int]"},
		Started: event.Started{Top: []event.Function{{Function: "hot", Share: 0.1}, {Function: "cool", Share: 0.09}}},
	}
	for when, want := range map[Condition]bool{
		{Function: "*find[int]"}: true, {Function: "h?t"}: true, {Function: "cool"}: false, {Function: "ho"}: false,
		{Label: "hot"}: false, {Phase: 3, Label: "compress*"}: true, {Phase: 4, Label: "compress*"}: false, {Idle: true}: false,
	} {
		if got := (&Rule{When: when}).appliesTo(start, nil, nil); got != want {
			t.Errorf("%+v gives %v", when, got)
		}
	}
}

func TestNameMatchesItsOverloads(t *testing.T) {
	for name, want := range map[string]bool{
		"shop::price": true, "shop::price(int) const": true, "shop::price [cold]": true, "shop::price(long) [a.cc]": true,
		"shop::prices": false, "shop::price(int)::{lambda#1}::operator()": false, "shop::price@plt": false,
	} {
		if glob("shop::price")(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}

func TestSteadyAndNew(t *testing.T) {
	b := newBench(t)
	rule := func(name string, when Condition) Rule {
		return Rule{When: when, Run: b.say(name), Undo: b.say("un" + name)}
	}
	rules := []Rule{rule("warm", Condition{Steady: true}), rule("a", Condition{Steady: true, Label: "a"}), rule("new", Condition{New: true})}
	b.SetRules(rules[:2])
	start := func(label string, seen int) {
		b.Send(&event.Event{Common: event.Common{Kind: event.PhaseStart, Label: label, Time: event.Time{Time: time.Now()}}, Started: event.Started{Seen: seen}}, nil)
	}
	start("a", 1)
	b.send(event.Steady, "", "")
	b.SetRules(rules) // the phase in which warm-up ended is not new
	b.await("warm a ")
	start("b", 1)
	b.await("warm a una new ")
	start("a", 2)
	b.await("warm a una new unnew a ")
	b.send(event.Detach, "", "")
	b.finish("warm a una new unnew a una unwarm ")
}
