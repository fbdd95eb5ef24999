package state

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"phased/test/smalldisk"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Phases {
	t.Helper()
	folder, err := Open(dir, func(err error) { t.Log(err) })
	must(t, err)
	p, err := folder.Phases("t")
	must(t, err)
	return p
}

// give takes ids as new phases do, and returns the last.
func give(p *Phases, count int) int {
	for range count {
		p.Library.ControlIDs(p.ids.next(p.Library.LastID()), p.ids.next)
	}
	p.Touch()
	return p.Library.LastID()
}

// crash gives the file up with no last save.
func crash(t *testing.T, p *Phases) {
	close(p.queue)
	<-p.done
	must(t, p.file.Close())
}

func wantNext(t *testing.T, dir string, least, most int) {
	t.Helper()
	p := open(t, dir)
	if id := give(p, 1); id < least || id > most {
		t.Errorf("the next id is %d, want %d to %d", id, least, most)
	}
	must(t, p.Close())
}

func TestCrashSkipsIDsAndAStopDoesNot(t *testing.T) {
	for _, count := range []int{1, 5 * reservedIDs} {
		dir := t.TempDir()
		wantNext(t, dir, 1, 1)
		wantNext(t, dir, 2, 2)
		must(t, os.Remove(filepath.Join(dir, "t.phases.json")))
		p := open(t, dir)
		give(p, count)
		crash(t, p)
		wantNext(t, dir, count+1, count+1+reservedIDs)
	}
}

func TestIDsGivenOnAFullDiskAreNotReused(t *testing.T) {
	for _, before := range []int{0, 3} {
		disk := smalldisk.New(t)
		for id := range before {
			wantNext(t, disk.Path, id+1, id+1)
		}
		disk.Fill()
		p := open(t, disk.Path)
		give(p, 40)
		if p.Close() == nil {
			t.Error("the failure to save was not reported")
		}
		disk.Empty()
		wantNext(t, disk.Path, before+41, before+41)
	}
}

func TestIDsGivenOnAReadOnlyDiskAreNotReused(t *testing.T) {
	disk := smalldisk.New(t)
	p := open(t, disk.Path)
	disk.Remount("ro")
	if id := give(p, reservedIDs); id != reservedIDs {
		t.Errorf("the last reserved id is %d", id)
	}
	if id := give(p, 1); id < firstClockID {
		t.Errorf("the id %d is not on record", id)
	}
	crash(t, p)
	disk.Remount("rw")
	wantNext(t, disk.Path, reservedIDs+1, reservedIDs+1)
}

func TestDamageCostsNoIDs(t *testing.T) {
	for text, want := range map[string]int{
		"": 4, "\x00\x00": 4, `{"version":1,"last_id":-5}`: 4, `{"version":1,"last_id":70,"pha`: 71, `{"version":3,"last_id":70}`: 71,
		`{"version":1,"last_id":70}` + strings.Repeat(" ", maxFile): 71,
	} {
		dir := t.TempDir()
		p := open(t, dir)
		give(p, 3)
		must(t, p.Close(), os.WriteFile(p.file.path, []byte(text), 0o600))
		wantNext(t, dir, want, want)
		if aside, _ := filepath.Glob(p.file.path + ".damaged-*"); len(aside) != 1 {
			t.Errorf("%.40q became %q", text, aside)
		}
	}
}

func TestFileThatCannotBeOpenedIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	p := open(t, dir)
	give(p, 3)
	must(t, p.Close())
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit), unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Max: limit.Max}))
	err := p.file.Load(p.Library)
	must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit))
	if aside, _ := filepath.Glob(p.file.path + ".damaged-*"); !errors.Is(err, unix.EMFILE) || aside != nil {
		t.Errorf("got %v and %q", err, aside)
	}
}

func TestFailedSaveIsTriedAgain(t *testing.T) {
	disk, failed := smalldisk.New(t), make(chan error, 1)
	folder, err := Open(disk.Path, func(err error) { failed <- err })
	must(t, err)
	p, err := folder.Phases("t")
	must(t, err)
	disk.Fill()
	give(p, 3)
	p.Save(time.Now(), nil)
	t.Log(<-failed)
	disk.Empty()
	// A view reads the file although it is locked.
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		seen, err := View(disk.Path, func(err error) { t.Error(err) }).Phases("t")
		if must(t, err, seen.Close()); seen.Library.LastID() == 3+reservedIDs {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the phases were never saved")
		}
	}
	must(t, p.Close())
}

func TestViewChangesNothing(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "t.phases.json"), []byte("{damaged"), 0o600))
	p, err := View(dir, func(error) {}).Phases("t")
	must(t, err)
	p.Touch()
	must(t, p.Close())
	if files, _ := os.ReadDir(dir); len(files) != 1 || files[0].Name() != "t.phases.json" {
		t.Errorf("the folder has %v", files)
	}
}
