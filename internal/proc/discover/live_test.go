package discover

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"phased/test/needs"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// obey makes a shell run each line that it reads, and answer it.
const obey = `while read -r order; do eval "$order"; echo; done`

// A shell is a running copy of sh.
type shell struct {
	pid int
	do  func(order string)
}

func install(t *testing.T, name string) string {
	code, err := os.ReadFile(needs.Program(t, "sh"))
	check(t, err, os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, code, 0o700))
	return name
}

func start(t *testing.T, cmd *exec.Cmd) shell {
	orders, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	check(t, inErr, outErr, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	answers := bufio.NewReader(out)
	s := shell{cmd.Process.Pid, func(order string) {
		_, writeErr := io.WriteString(orders, order+"\n")
		_, readErr := answers.ReadString('\n')
		check(t, writeErr, readErr)
	}}
	s.do(":")
	return s
}

func run(t *testing.T, program string) shell { return start(t, exec.Command(program, "-c", obey)) }

func (s shell) expect(t *testing.T, selector Selector, want string) {
	t.Helper()
	got, selector := "no", selector.Normalised()
	if _, ok := selector.Match(Look(s.pid)); ok {
		got = "yes"
	} else if selector.NearMiss(Look(s.pid)) != nil {
		got = "near miss"
	}
	if got != want {
		t.Errorf("%v on %q gives %s, want %s", selector, Look(s.pid).args(), got, want)
	}
}

func TestLongNames(t *testing.T) {
	const name = "billing-service-staging"
	program, link, script := install(t, filepath.Join(t.TempDir(), name)), filepath.Join(t.TempDir(), name), filepath.Join(t.TempDir(), name)
	check(t, os.Symlink(install(t, filepath.Join(t.TempDir(), "billing-service-prod")), link), os.WriteFile(script, []byte("#!/bin/sh -e\n"+obey), 0o700))
	retitled := exec.Command(program, "-c", obey)
	retitled.Args[0] = name + ": idle"
	for _, s := range []shell{run(t, program), run(t, link), start(t, exec.Command(script, "billing-service-prod")), start(t, retitled)} {
		for pattern, want := range map[string]string{
			name: "yes", "*-staging": "yes", "billing-service-st?g*": "yes", "billing*": "yes",
			"billing-service-prod": "no", "billing-service-p*": "no", "*-prod": "no", name + "2": "no",
			"billing-service": "near miss", "*service": "near miss",
		} {
			s.expect(t, Selector{Name: pattern}, want)
		}
	}

	run(t, install(t, filepath.Join(t.TempDir(), "billing-service"))).expect(t, Selector{Name: name}, "no")
	halved := run(t, install(t, filepath.Join(t.TempDir(), "сервисоплаты")))
	halved.expect(t, Selector{Name: "сервисоплат?"}, "yes")
	halved.expect(t, Selector{Name: "сервисоплата"}, "no")
	renamed := run(t, needs.Program(t, "sh"))
	renamed.do("printf " + name + " > /proc/self/comm")
	renamed.expect(t, Selector{Name: name}, "near miss")
	renamed.expect(t, Selector{Name: "billing-service"}, "yes")
	renamed.expect(t, Selector{Name: "another-service-staging"}, "no")
}

func point(t *testing.T, link, to string) {
	_ = os.Remove(link)
	check(t, os.Symlink(to, link))
	time.Sleep(linkLifetime)
}

func TestLinksAreFollowedAsTheyAreNow(t *testing.T) {
	dir := t.TempDir()
	v1, v2 := run(t, install(t, dir+"/releases/v1/app")), run(t, install(t, dir+"/releases/v2/app"))
	check(t, os.Symlink("current/app", dir+"/tool"))
	expect := func(first, second string) {
		t.Helper()
		for _, pattern := range []string{"/current/app", "/current/a*", "/cur*/app", "/tool", "/to?l", "//current/../../current/./app"} {
			v1.expect(t, Selector{Exe: dir + pattern}, first)
			v2.expect(t, Selector{Exe: dir + pattern}, second)
		}
	}
	expect("no", "no")
	point(t, dir+"/current", "releases/v1")
	expect("yes", "no")
	point(t, dir+"/current", dir+"/releases/v2")
	expect("no", "yes")
	check(t, os.Remove(dir+"/releases/v2/app"))
	time.Sleep(linkLifetime)
	v2.expect(t, Selector{Exe: dir + "/current/app"}, "yes")
}

func TestLinksInAnotherRoot(t *testing.T) {
	needs.Root(t)
	dir := t.TempDir()
	program := install(t, dir+"/v1/app")
	cmd := exec.Command(program, "-c", obey)
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	s, link := start(t, cmd), dir+"/private/app"
	check(t, os.Mkdir(dir+"/private", 0o700))
	s.do(fmt.Sprintf("%s -t tmpfs none %s/private && ln -s %s %s", needs.Program(t, "mount"), dir, program, link))
	s.expect(t, Selector{Exe: link}, "yes")
	run(t, program).expect(t, Selector{Exe: link}, "no")
}

func TestLinkToACgroup(t *testing.T) {
	s, link := run(t, needs.Program(t, "sh")), t.TempDir()+"/link"
	s.expect(t, Selector{Cgroup: link}, "no")
	for _, mount := range cgroupMounts() {
		if _, err := os.Stat(mount.MountPoint + "/cgroup.procs"); err == nil {
			point(t, link, mount.MountPoint)
			s.expect(t, Selector{Cgroup: link}, "yes")
			s.expect(t, Selector{Cgroup: link + "/no-such-cgroup"}, "no")
		}
	}
}

func TestAliasOfAUnit(t *testing.T) {
	defer func(usual []string) { unitFolders = usual }(unitFolders)
	unitFolders = []string{t.TempDir()}
	for unit, c := range map[string][2]string{
		"alias.service": {"/lib/real.service", "real.service"}, "masked.service": {"/dev/null", "masked.service"}, "one@a.service": {"one@.service", "one@a.service"},
	} {
		check(t, os.Symlink(c[0], filepath.Join(unitFolders[0], unit)))
		if got := unitName(unit); got != c[1] {
			t.Errorf("%s is %s", unit, got)
		}
	}
}

func TestActivityFindsWhatStartsOrRuns(t *testing.T) {
	old, asleep := run(t, needs.Program(t, "sh")), run(t, needs.Program(t, "sh"))
	for !strings.HasPrefix(Look(asleep.pid).stat().State, "S") {
		time.Sleep(time.Millisecond)
	}
	a := NewActivity()
	young := run(t, needs.Program(t, "sh"))
	if found := a.Since(); !slices.Contains(found, young.pid) {
		t.Errorf("%d has started, and is not among %v", young.pid, found)
	}
	for _, s := range []shell{old, young} {
		var found []int
		for tries := 0; !slices.Contains(found, s.pid); tries++ {
			s.do(":")
			if found = a.Since(); tries > 1000 || slices.Contains(found, asleep.pid) {
				t.Fatalf("%d has run and %d has not, but it found %v", s.pid, asleep.pid, found)
			}
		}
	}
	a.lastPID = 1 << 22 // as when pids have run out
	if found := a.Since(); !slices.Contains(found, young.pid) && young.pid <= a.lastPID {
		t.Errorf("after the last pid, %d is not among %v", young.pid, found)
	}
}
