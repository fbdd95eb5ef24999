package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"phased/collector"
	"phased/word/profile"
)

func (r *Report) checkSystem() {
	var name unix.Utsname
	err := unix.Uname(&name)
	r.attempt("kernel", err, Note, fmt.Sprintf("Linux %s on %s, %d CPUs", unix.ByteSliceToString(name.Release[:]), runtime.GOARCH, runtime.NumCPU()))
	r.add(Check{Name: "permissions", Status: OK, Detail: fmt.Sprintf("user %d, capabilities: %s; perf_event_paranoid %d", os.Geteuid(), capabilities(), collector.Paranoia())})

	var files, locked unix.Rlimit
	err = errors.Join(unix.Getrlimit(unix.RLIMIT_NOFILE, &files), unix.Getrlimit(unix.RLIMIT_MEMLOCK, &locked))
	memory := fmt.Sprintf("%d KiB", locked.Max>>10)
	if locked.Max == unix.RLIM_INFINITY {
		memory = "unlimited"
	}
	const comfortable = 4096
	limits := fmt.Sprintf("%d open files, locked memory %s", files.Max, memory)
	if err == nil && files.Max < comfortable {
		err = collector.Problem{Cause: limits, Fix: "allow more files, for targets with many threads", Command: "sudo prlimit --pid $$ --nofile=65536"}
	}
	r.attempt("limits", err, Note, limits)
}

func capabilities() string {
	var sets [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) // if it fails, the sets stay empty
	var held []string
	for _, c := range []struct {
		number int
		name   string
	}{
		{unix.CAP_BPF, "bpf"}, {unix.CAP_PERFMON, "perfmon"}, {unix.CAP_SYS_PTRACE, "sys_ptrace"}, {unix.CAP_DAC_READ_SEARCH, "dac_read_search"},
		{unix.CAP_CHECKPOINT_RESTORE, "checkpoint_restore"}, {unix.CAP_SYS_ADMIN, "sys_admin"}, {unix.CAP_SYSLOG, "syslog"},
	} {
		if sets[c.number/32].Effective>>(c.number%32)&1 != 0 {
			held = append(held, c.name)
		}
	}
	return cmp.Or(strings.Join(held, ", "), "none")
}

func (r *Report) checkSources() {
	try := func(source profile.Source) (withoutBPF, err error) {
		c, err := collector.New(collector.Options{Source: source})
		if err != nil {
			return nil, err
		}
		if r.Source == "" {
			if r.Source, r.Transport = string(source), "bpf"; c.WithoutBPF() != nil {
				r.Transport = "perf"
			}
		}
		return c.WithoutBPF(), c.Close()
	}
	_, lbr := try(profile.LBR)
	_, lookahead := try(profile.Lookahead)
	withoutBPF, site := try(profile.Site)
	if r.attempt("transport perf", site, Failed, "perf events can be opened"); site != nil {
		return
	}
	r.attempt("transport bpf", withoutBPF, Note, "the programs load")
	r.attempt("source lbr", lbr, Absent, "the CPU delivers branch records")
	if withoutBPF != nil {
		lookahead = errors.New("it needs the bpf transport")
	}
	r.attempt("source lookahead", lookahead, Absent, "branches are computed from each sample")
	r.attempt("source site", nil, "", "sampled addresses, with no directions")
}

// A trial is a sink that asks for a high rate, and keeps what sampling a process has shown.
type trial struct {
	profile.Discard
	samples             int
	runtimes            []string
	warnings            []error
	interrupt, programs time.Duration // what a sample costs in each
}

func (t *trial) Begin(h profile.Header) { t.runtimes = h.Runtimes }

func (t *trial) Sample(*profile.Sample) { t.samples++ }

func (t *trial) warn(err error) { t.warnings = append(t.warnings, err) }

func (*trial) Pace() profile.Pace {
	return profile.Pace{Rate: 2000, Latency: 20 * time.Millisecond, Effort: 1, Limit: 1}
}

// sample samples a process until there are enough samples, or for two seconds.
func (t *trial) sample(pid, enough int) (err error) {
	c, err := collector.New(collector.Options{Warn: t.warn})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	instance, err := c.Attach(collector.Spec{PIDs: []int{pid}, Budget: 1, Rate: 2000}, t)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	err = c.Run(ctx, func() bool { return t.samples < enough })
	t.interrupt, t.programs = instance.SampleCost()
	return err
}

func (r *Report) checkCost() {
	busy := exec.Command("sh", "-c", "while :; do :; done")
	busy.SysProcAttr = &unix.SysProcAttr{Pdeathsig: unix.SIGKILL}
	if err := busy.Start(); err != nil {
		r.attempt("cost", fmt.Errorf("not measured, for want of a program to sample: %w", err), Absent, "")
		return
	}
	var t trial
	err := t.sample(busy.Process.Pid, 600)
	_ = busy.Process.Kill()
	_ = busy.Wait()
	us := func(d time.Duration) float64 { return math.Round(float64(d)/100) / 10 }
	r.SampleUS = us(t.interrupt + t.programs)
	r.attempt("cost", err, Failed, fmt.Sprintf("%.1f µs a sample: %.1f for the interrupt and %.1f in BPF", r.SampleUS, us(t.interrupt), us(t.programs)))
}
