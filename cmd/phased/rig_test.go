package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"phased/event"
	"phased/test/needs"
	"phased/test/testbed"
)

// waitLimit is how long a test waits for something that should take a fraction of a second.
const waitLimit = 30 * time.Second

const nobody = 65534

// bin holds the programs that the tests build. Any user can run them.
var bin string

func TestMain(m *testing.M) {
	bed, err := testbed.New()
	if err != nil {
		log.Fatal(err)
	}
	defer bed.Close()
	bin = bed.Path("")
	if err := os.Chmod(bin, 0o755); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// compile builds testdata/target.c under the given name, once.
func compile(t testing.TB, name string, flags ...string) string {
	t.Helper()
	path := filepath.Join(bin, name)
	if _, err := os.Stat(path); err != nil {
		args := append([]string{"-O1", "-pthread", "-o", path, "testdata/target.c"}, flags...)
		if out, err := exec.Command(needs.Program(t, "cc"), args...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	return path
}

// A program is a target that a test has started, and that takes orders a line at a time.
type program struct {
	*exec.Cmd
	t       testing.TB
	orders  io.Writer
	answers *bufio.Scanner
}

func start(t testing.TB, cmd *exec.Cmd) *program {
	t.Helper()
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Setpgid = true
	orders, err := cmd.StdinPipe()
	check(t, err)
	answers, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	return &program{cmd, t, orders, bufio.NewScanner(answers)}
}

// startTarget starts testdata/target.c, and gives it its first orders.
func startTarget(t testing.TB, orders ...string) *program {
	t.Helper()
	p := start(t, exec.Command(compile(t, "target")))
	p.do(orders...)
	return p
}

// do gives orders, and waits until each has been taken.
func (p *program) do(orders ...string) {
	p.t.Helper()
	for _, order := range orders {
		_, err := fmt.Fprintln(p.orders, order)
		check(p.t, err)
		if !p.answers.Scan() || p.answers.Text() != "ok" {
			p.t.Fatalf("the target answered %q to %q", p.answers.Text(), order)
		}
	}
}

func (p *program) pid() string { return strconv.Itoa(p.Process.Pid) }

func phased(args ...string) *exec.Cmd { return exec.Command(filepath.Join(bin, "phased"), args...) }

// unprivileged makes a command run as nobody, if the test is root's.
func unprivileged(cmd *exec.Cmd) *exec.Cmd {
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		cmd.Dir = "/"
	}
	return cmd
}

// A feed is a stream of events that is being read.
type feed struct {
	t      testing.TB
	lines  chan string
	events []event.Event
}

func follow(t testing.TB, r io.Reader) *feed {
	f := &feed{t: t, lines: make(chan string, 1<<14)}
	go func() {
		defer close(f.lines)
		for lines := bufio.NewScanner(r); lines.Scan(); {
			f.lines <- lines.Text()
		}
	}()
	return f
}

func (f *feed) next(deadline <-chan time.Time, awaited string) (event.Event, bool) {
	f.t.Helper()
	select {
	case line, ok := <-f.lines:
		var e event.Event
		if ok {
			e = parseEvent(f.t, line)
			f.events = append(f.events, e)
		}
		return e, ok
	case <-deadline:
		f.t.Fatalf("still no %s after:\n%s", awaited, describe(f.events))
		return event.Event{}, false
	}
}

var schema = jsonschema.NewCompiler().MustCompile("../../event/schema.json")

// parseEvent holds every event of every test to the schema.
func parseEvent(t testing.TB, line string) (e event.Event) {
	t.Helper()
	loose, err := jsonschema.UnmarshalJSON(strings.NewReader(line))
	if err := errors.Join(err, schema.Validate(loose), json.Unmarshal([]byte(line), &e)); err != nil {
		t.Fatalf("%v: %q", err, line)
	}
	return e
}

func (f *feed) until(awaited string, matches func(event.Event) bool) event.Event {
	f.t.Helper()
	for deadline := time.After(waitLimit); ; {
		e, ok := f.next(deadline, awaited)
		if !ok {
			f.t.Fatalf("the stream ended with no %s:\n%s", awaited, describe(f.events))
		}
		if matches(e) {
			return e
		}
	}
}

func (f *feed) await(kind event.Kind) event.Event {
	f.t.Helper()
	return f.until(string(kind), func(e event.Event) bool { return e.Kind == kind })
}

// awaitPhase waits for a phase in which the function is the hottest.
func (f *feed) awaitPhase(function string) event.Event {
	f.t.Helper()
	return f.until("phase in "+function, func(e event.Event) bool {
		return len(e.Top) > 0 && strings.Contains(e.Top[0].Function, function)
	})
}

// rest reads to the end, checks the order of the whole stream, and returns it.
func (f *feed) rest() []event.Event {
	f.t.Helper()
	for deadline, ok := time.After(4*waitLimit), true; ok; {
		_, ok = f.next(deadline, "end")
	}
	checkOrder(f.t, f.events)
	return f.events
}

// checkOrder holds a stream to its contract: numbered, and with an end for every start.
func checkOrder(t testing.TB, events []event.Event) {
	t.Helper()
	open := map[string]int{}
	for i, e := range events {
		target, fault := fmt.Sprint(e.Target, e.PID), ""
		switch {
		case e.Seq != uint64(i+1) || e.V != event.Version:
			fault = "is misnumbered"
		case e.Kind == event.PhaseEnd && open[target] != e.Phase:
			fault = "ends a phase that is not open"
		case e.Kind == event.PhaseEnd:
			open[target] = 0
		case e.Kind != event.Gap && e.Kind != event.Status && e.Kind != event.Steady && open[target] != 0:
			fault = "comes inside a phase"
		case e.Kind == event.PhaseStart:
			open[target] = e.Phase
		}
		if fault != "" {
			t.Fatalf("event %d %s:\n%s", i+1, fault, describe(events))
		}
	}
}

func describe(events []event.Event) string {
	var text strings.Builder
	for _, e := range events {
		fmt.Fprintln(&text, e)
	}
	return text.String()
}

func ofKind(events []event.Event, kind event.Kind) []event.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e event.Event) bool { return e.Kind != kind })
}

// A reporter is a running phased whose standard output is events.
type reporter struct {
	*feed
	cmd    *exec.Cmd
	stderr *lockedBuffer
}

type lockedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

func watch(t testing.TB, cmd *exec.Cmd) *reporter {
	t.Helper()
	w := &reporter{cmd: cmd, stderr: new(lockedBuffer)}
	out, err := cmd.StdoutPipe()
	check(t, err)
	cmd.Stderr = w.stderr
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if t.Failed() {
			t.Log("standard error:", w.stderr)
		}
	})
	w.feed = follow(t, out)
	return w
}

// attach starts phased on a target, and waits until it is sampling.
func attach(t testing.TB, target *program, flags ...string) *reporter {
	t.Helper()
	needs.PerfEvents(t)
	w := watch(t, phased(append([]string{"attach", "-p", target.pid()}, flags...)...))
	w.await(event.Attach)
	return w
}

// finish waits for phased to exit well, and returns all its events.
func (w *reporter) finish() []event.Event {
	w.t.Helper()
	events := w.rest()
	check(w.t, w.cmd.Wait())
	return events
}

// stop interrupts phased, and returns its last event.
func (w *reporter) stop() event.Event {
	w.t.Helper()
	check(w.t, w.cmd.Process.Signal(syscall.SIGINT))
	events := append([]event.Event{{}}, w.finish()...)
	return events[len(events)-1]
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitLimit); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", what)
		}
	}
}

func cpuTime(t testing.TB, p *program) time.Duration {
	t.Helper()
	proc, err := procfs.NewProc(p.Process.Pid)
	check(t, err)
	stat, err := proc.Stat()
	check(t, err)
	return time.Duration(stat.CPUTime() * float64(time.Second))
}
