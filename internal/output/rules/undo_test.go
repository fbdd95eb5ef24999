package rules

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"phased/event"
	"phased/internal/output/state"
	"phased/test/smalldisk"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// newSavingBench starts an engine on a state folder. Its commands can write to $DONE.
func newSavingBench(t *testing.T, dir string) *bench {
	b := newBench(t)
	t.Setenv("DONE", b.file)
	folder, err := state.Open(dir, b.log)
	must(t, err)
	must(t, b.Recover(folder))
	return b
}

func (b *bench) awaitLog(want string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(time.Millisecond) {
		b.mu.Lock()
		logs := b.logs
		b.mu.Unlock()
		if strings.Contains(logs, want) {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("%q is not in %q", want, logs)
		}
	}
}

func script(text string) []string { return []string{"sh", "-c", text} }

const sayUndo = `printf 'undo ' >> "$DONE"`

// The file was written by the first release.
func TestVersion1UndosArePaidOnceEvenOnAFullDisk(t *testing.T) {
	disk := smalldisk.New(t)
	text, err := os.ReadFile("testdata/version1.undo.json")
	must(t, err, os.WriteFile(filepath.Join(disk.Path, "undo.json"), text, 0o600))
	disk.Fill()
	b := newSavingBench(t, disk.Path)
	b.await("second:app:alpha first:app:alpha ")
	if err := b.Close(); err == nil {
		t.Error("the failure to save was not reported")
	}
	disk.Empty()
	newSavingBench(t, disk.Path).finish("")
}

func TestRunWaitsUntilItsUndoCanBeSaved(t *testing.T) {
	disk := smalldisk.New(t)
	disk.Fill()
	b := newSavingBench(t, disk.Path)
	b.SetRules([]Rule{{Run: b.say("$PHASE_LABEL"), Undo: b.say("undo")}})
	b.send(event.PhaseStart, "t", "missed")
	b.awaitLog("is put off")
	b.send(event.PhaseStart, "t", "late")
	disk.Empty()
	b.await("late ")
	b.finish("late undo ")
}

func TestUndoPaidOnAReadOnlyDiskIsSettledLater(t *testing.T) {
	disk := smalldisk.New(t)
	b := newSavingBench(t, disk.Path)
	b.SetRules([]Rule{{Run: b.say("run"), Undo: script(sayUndo)}})
	b.send(event.PhaseStart, "t", "a")
	b.await("run ")
	disk.Remount("ro")
	b.send(event.PhaseEnd, "t", "a")
	b.awaitLog("keep trying")
	disk.Remount("rw")
	b.finish("run undo ")
	newSavingBench(t, disk.Path).finish("")
}

func TestUndoIsRepeatedOnlyIfItWasKilledFromOutside(t *testing.T) {
	for first, want := range map[string]string{
		"kill -KILL $$": "undo undo ", "kill -TERM $$": "undo undo ", "exit 1": "undo ", "kill -SEGV $$": "undo ",
		// The subshell stands for a child that must die with the supervisor.
		`(sleep 0.5; printf orphan >> "$DONE") & sleep 0.1; kill -KILL $PPID; wait`: "undo undo ",
	} {
		b := newSavingBench(t, t.TempDir())
		b.SetRules([]Rule{{Run: b.say("run"), Undo: script(sayUndo + `; ulimit -c 0; if mkdir "$DONE.once" 2>&-; then ` + first + "; fi")}})
		b.send(event.PhaseStart, "t", "a")
		b.await("run ")
		b.send(event.PhaseEnd, "t", "a")
		b.await("run " + want)
		b.finish("run " + want)
	}
}

func TestUndoThatCannotStartStaysOwed(t *testing.T) {
	dir := t.TempDir()
	undo := filepath.Join(dir, "restore")
	b := newSavingBench(t, dir)
	b.SetRules([]Rule{{Run: b.say("run"), Undo: []string{undo}}})
	b.send(event.PhaseStart, "t", "a")
	b.await("run ")
	b.send(event.PhaseEnd, "t", "a")
	b.awaitLog("still owed")
	b.send(event.PhaseStart, "t", "a")
	b.await("run run ")
	if err := b.Close(); err == nil {
		t.Error("an undo was left, and Close succeeded")
	}
	must(t, os.WriteFile(undo, []byte("#!/bin/sh\n"+sayUndo), 0o700))
	newSavingBench(t, dir).finish("undo ")
}

func TestReloadUndoesARunInFlightAfterItEnds(t *testing.T) {
	b := newSavingBench(t, t.TempDir())
	b.SetRules([]Rule{{Run: script(`printf 'begun ' >> "$DONE"; until [ -e "$DONE.go" ]; do sleep 0.01; done; printf 'ended ' >> "$DONE"`), Undo: script(sayUndo)}})
	b.send(event.PhaseStart, "t", "a")
	b.await("begun ")
	b.SetRules(nil)
	must(t, os.WriteFile(b.file+".go", nil, 0o600))
	b.finish("begun ended undo ")
}

func TestBackgroundProcessOutlivesItsCommand(t *testing.T) {
	b := newSavingBench(t, t.TempDir())
	b.SetRules([]Rule{{Run: script(`printf 'run ' >> "$DONE"; (until [ -e "$DONE.go" ]; do sleep 0.01; done; echo && printf alive >> "$DONE") &`), Undo: script(sayUndo)}})
	b.send(event.PhaseStart, "t", "a")
	b.await("run ")
	b.finish("run undo ")
	must(t, os.WriteFile(b.file+".go", nil, 0o600))
	b.await("run undo alive")
}
