package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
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

func (r *Report) checkCost() {
	var t trial
	err := t.sampleCommand(exec.Command("sh", "-c", "while :; do :; done"), &t, 600)
	if errors.Is(err, errNoProgram) {
		r.attempt("cost", err, Absent, "")
		return
	}
	us := func(d time.Duration) float64 { return math.Round(float64(d)/100) / 10 }
	r.SampleUS = us(t.interrupt + t.programs)
	r.attempt("cost", err, Failed, fmt.Sprintf("%.1f µs a sample: %.1f for the interrupt and %.1f in BPF", r.SampleUS, us(t.interrupt), us(t.programs)))
}

// describeCPU gives the first CPU's model, and what the kernel says of each PMU's branch records.
func describeCPU() string {
	var facts []string
	text, _ := os.ReadFile("/proc/cpuinfo") // whatever is missing is left out
	first, _, _ := strings.Cut(string(text), "\n\n")
	for line := range strings.Lines(first) {
		key, value, _ := strings.Cut(line, ":")
		switch key, value = strings.TrimSpace(key), strings.TrimSpace(value); key {
		case "model name", "cpu family", "model", "stepping", "microcode", "CPU implementer", "CPU part":
			facts = append(facts, key+" "+value)
		case "flags":
			for flag := range strings.FieldsSeq(value) {
				if flag == "hypervisor" || flag == "brs" || strings.Contains(flag, "lbr") {
					facts = append(facts, flag)
				}
			}
		}
	}
	for _, name := range []string{"pmu_name", "branches"} {
		paths, _ := filepath.Glob("/sys/bus/event_source/devices/*/caps/" + name)
		for _, path := range paths {
			value, _ := os.ReadFile(path)
			facts = append(facts, fmt.Sprintf("%s %s %s", filepath.Base(filepath.Dir(filepath.Dir(path))), name, strings.TrimSpace(string(value))))
		}
	}
	return strings.Join(facts, ", ")
}
