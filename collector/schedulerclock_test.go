package collector

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"phased/test/needs"
	"phased/word/profile"
)

// stackLog is a sink that lists the stacks, a line for each, outermost frame first.
type stackLog struct {
	weights
	text []byte
}

func (l *stackLog) Sample(s *profile.Sample) {
	l.weights.Sample(s)
	for _, frame := range slices.Backward(s.Frames) {
		l.text = append(l.text, " "+l.header.Methods.Method(frame).Function...)
	}
	if s.Kernel {
		l.text = append(l.text, " in the kernel"...)
	}
	l.text = append(l.text, '\n')
}

func TestStacksAtTheSchedulersTicks(t *testing.T) {
	needs.Root(t)
	const script = `
def compute(): sum(range(300_000))
def read():
    for _ in range(40): random.readinto(buffer)
random, buffer = open("/dev/urandom", "rb", 0), bytearray(1 << 16)
print(flush=True)
while True: compute(), read()`
	pid, _ := startPython(t, script)

	c, got := open(t, profile.Auto), new(stackLog)
	in, err := c.Attach(Spec{PIDs: []int{pid}, Budget: 0.05}, got)
	check(t, err)
	if !c.loadSchedulerHook() {
		t.Fatal(c.scheduler.failed)
	}
	in.cpus, in.meter.affinity.at = slices.Repeat(c.cpus, 5000), math.MaxInt64 // as if the host were huge
	runUntil(t, c, "the scheduler's clock", func() bool {
		in.account.newThreadsPerS = 1e6 // which calls for shared clocks
		return in.kind == withScheduler
	})
	before := got.weights
	got.text = nil
	runUntil(t, c, "samples", func() bool {
		in.account.newThreadsPerS = 1e6
		return got.samples > before.samples+300 && got.cpu > before.cpu+2*time.Second
	})
	if in.kind != withScheduler || in.clocks != nil || c.cpuClocks != nil || c.scheduler.cost == 0 {
		t.Errorf("its clocks are of kind %d, and the hook costs %v", in.kind, c.scheduler.cost)
	}
	got.sampled, got.cpu = got.sampled-before.sampled, got.cpu-before.cpu
	got.check(t)
	stacks := strings.Count(string(got.text), "\n")
	for _, pattern := range []string{`Py_\w*Main .*\bcompute\b`, `\bread .* vfs_read .* in the kernel`} {
		if n := len(regexp.MustCompile(pattern).FindAll(got.text, -1)); n < stacks/20 {
			t.Errorf("%d of %d stacks show %q:\n%.2000s", n, stacks, pattern, got.text)
		}
	}
	if inKernel := regexp.MustCompile(`\bcompute\b.* in the kernel`).FindAll(got.text, -1); len(inKernel) > stacks/20 {
		t.Errorf("%d of %d stacks are such as %s", len(inKernel), stacks, inKernel[0])
	}
	if handler := regexp.MustCompile(`.*(hrtimer_interrupt|bpf_prog).*`).Find(got.text); handler != nil {
		t.Errorf("a stack has the clock's own frames: %s", handler)
	}
}
