package perfdata

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"phased/internal/isa"
	"phased/internal/proc/stall"
	"phased/internal/profile/encode"
	"phased/internal/profile/record"
	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/object"
	"phased/internal/symbols/unwind"
	"phased/word"
	"phased/word/profile"
)

const (
	maxFiles     = 1 << 16
	maxProcesses = 1 << 16 // alive at once
	maxSinks     = 1 << 13 // open at once; each has a detector of some tens of KiB
	maxWarnings  = 5       // warnings about missing programs
	// A process can still be sampled in the kernel for a while after its exit record.
	exitGrace = time.Second
	// A sample that has no time and no known period counts for this long.
	nominalPeriod = time.Millisecond
)

// processes follows the processes of a file, and plays each as an instance of its own.
type processes struct {
	options Options
	events  *events
	open    func() (profile.Sink, error)
	objects *object.Cache
	methods *word.Table
	encoder *encode.Encoder

	buildIDs map[string]string // by path
	epoch    time.Time
	missing  map[string]bool

	byPID     map[int]*process
	exited    []*process // oldest first
	now       time.Duration
	lost      uint64
	instances int
	sinks     int // how many sinks are open
	heldBytes int
	sample    profile.Sample
	tick      encode.Tick
	thread    unwind.Thread
	kernel    recordedKernel
}

type process struct {
	pid         int
	name        string
	threads     map[int]string // the names of those but the first
	code        *addrspace.Space
	sink        profile.Sink
	held        []heldSample // its samples, until it has a sink
	first, last time.Duration
	used        time.Duration // CPU time so far; it serves as the clock if samples have no times
	hasExited   bool
	sampledBy   samplers
	summary     profile.Summary
}

func newProcesses(events *events, options Options, open func() (profile.Sink, error)) processes {
	methods := new(word.Table)
	return processes{
		options: options, events: events, open: open, objects: object.NewCache(), methods: methods, encoder: encode.New(methods, options.Paths),
		buildIDs: map[string]string{}, epoch: time.Unix(0, 0), missing: map[string]bool{}, byPID: map[int]*process{},
	}
}

func (ps *processes) handle(e *event, r *record.Record) error {
	ps.now = max(ps.now, r.Time.Truncate(profile.Resolution))
	if err := ps.reap(); err != nil {
		return err
	}
	switch {
	case r.Kind == record.Lost:
		ps.lost += r.Lost
	case r.Kind == record.Sample:
		if ps.options.PID != nil && *ps.options.PID != r.PID {
			break
		}
		if p := ps.process(r.PID); p.sampledBy.admit(e, r.Kernel) {
			return ps.play(p, e, r)
		}
	case r.Kind == record.Map && r.Kernel:
		ps.kernel.noteMapping(r.Mapping())
	case r.Kind == record.Map:
		ps.mapped(ps.process(r.PID), r)
	case r.PID != r.TID:
		ps.process(r.PID).noteThread(r)
	case r.Kind == record.Fork:
		return ps.fork(r)
	case r.Kind == record.Exec:
		ps.process(r.PID).code.Exec()
		fallthrough
	case r.Kind == record.Name:
		ps.process(r.PID).name = string(r.Text)
	case r.Kind == record.Exit:
		if p := ps.byPID[r.PID]; p != nil && !p.hasExited {
			p.hasExited, p.last, ps.exited = true, max(p.last, ps.now), append(ps.exited, p)
		}
	}
	return nil
}

func (ps *processes) process(pid int) *process {
	p := ps.byPID[pid]
	if p == nil {
		p = &process{pid: pid, code: addrspace.New(ps.methods, ps.objects, origin{pid, ps.options.Sysroot}, stall.Unlimited)}
		ps.byPID[pid] = p
	}
	return p
}

func (ps *processes) fork(r *record.Record) error {
	// For a process that was already running, perf writes a synthetic fork and then lists the process's mappings.
	if r.Synthetic || r.PID == r.ParentPID {
		return nil
	}
	parent, child := ps.process(r.ParentPID), ps.byPID[r.PID]
	switch {
	case child == nil:
		child = &process{pid: r.PID}
	case r.Time > 0:
		if err := ps.end(child, "exited"); err != nil {
			return err
		}
		child = &process{pid: r.PID}
	case child.name != "": // Records without times are unordered, and the child's exec has already been seen.
		return nil
	default:
		child.code.Close()
	}
	child.name, child.code = parent.name, parent.code.Fork(origin{r.PID, ps.options.Sysroot})
	ps.byPID[r.PID] = child
	return nil
}

func (ps *processes) mapped(p *process, r *record.Record) {
	m := r.Mapping()
	if !r.Code {
		p.code.Unmap(m.Start, m.End)
		return
	}
	m.BuildID = cmp.Or(m.BuildID, ps.buildIDs[m.Path])
	if ps.options.Sysroot != "" {
		m.Inode = 0 // The files under a sysroot are copies, which have other inodes.
	}
	p.code.Map(m)
}

func (ps *processes) play(p *process, e *event, r *record.Record) error {
	period, now := e.cpuTime(r), max(p.last, ps.now)
	if !e.hasTimes() { // The process's CPU time is the only clock available.
		p.used = max(p.used, p.used+cmp.Or(period, nominalPeriod))
		now = p.used.Truncate(profile.Resolution)
	}
	if p.summary.Samples == 0 {
		p.first = now
	}
	p.last = now
	p.summary.Samples++
	p.summary.BranchEntries += uint64(len(r.Branches) / encode.EntrySize)
	var branches []isa.Branch
	if e.hasBranches() {
		branches = ps.encoder.DecodeBranches(p.code, r.Branches)
	}
	// The interrupt may have come just after the thread entered the kernel.
	if r.Kernel && len(branches) > 0 {
		r.Kernel, r.IP = false, branches[len(branches)-1].To
	}
	// The sink waits for the first sample in user space, so that the instance is named after the program that it execs.
	if p.sink != nil || !r.Kernel || ps.heldBytes >= maxHeldBytes {
		if err := ps.begin(p); err != nil {
			return err
		}
	}
	if p.sink == (profile.Discard{}) { // as all but one process are in the second pass of an analysis
		return nil
	}
	s := &ps.sample
	s.Time, s.Period = now, period
	if !r.Kernel {
		ps.noteMissing(p.code.Missing(r.IP))
	}
	ps.encoder.Encode(s, p.code, r.Kernel, r.IP, branches)
	r.SetTick(&ps.tick, &ps.thread, unwind.ArchFor(p.code.Machine()))
	if r.Kernel && len(ps.tick.Kernel) == 0 {
		ps.tick.Kernel = append(ps.tick.Kernel, r.IP)
	}
	if r.Kernel {
		ps.tick.Symbols = ps.kernel.relocate(ps.tick.Kernel, ps)
	} else {
		ps.tick.Kernel = ps.tick.Kernel[:0]
	}
	ps.encoder.EncodeStack(s, p.code, &ps.tick)
	s.Thread = profile.Thread{Name: p.threadName(r.TID), Process: p.name}
	if p.sink == nil {
		ps.hold(p, s)
	} else {
		p.sink.Sample(s)
	}
	return nil
}

// noteThread follows the name of a thread other than the first.
func (p *process) noteThread(r *record.Record) {
	if p.threads == nil || len(p.threads) == maxProcesses {
		p.threads = map[int]string{}
	}
	switch r.Kind {
	case record.Fork:
		p.threads[r.TID] = p.threadName(r.ParentTID)
	case record.Name:
		p.threads[r.TID] = string(r.Text)
	}
}

func (p *process) threadName(tid int) string { return cmp.Or(p.threads[tid], p.name) }

func (ps *processes) noteMissing(path string) {
	if path == "" || ps.missing[path] || len(ps.missing) == maxFiles {
		return
	}
	if ps.missing[path] = true; len(ps.missing) <= maxWarnings {
		ps.options.Warn(fmt.Errorf("%s is missing or is another build, so its code has no names and no untaken branches: give its root with --sysroot", path))
	}
}

// begin opens a process's sink if it has none, and reports any lost samples to the sink.
func (ps *processes) begin(p *process) (err error) {
	if p.sink == nil {
		if ps.sinks++; ps.sinks > maxSinks {
			return fmt.Errorf("it has samples of more than %d processes at once: choose one with -p", maxSinks)
		}
		if p.sink, err = ps.open(); err != nil {
			return err
		}
		ps.instances++
		h := profile.Header{
			Time: p.first, Epoch: ps.epoch, Target: cmp.Or(p.name, "pid "+strconv.Itoa(p.pid)), PID: p.pid,
			Source: profile.Site, Transport: Transport, Methods: ps.methods,
		}
		if ps.events.best&withBranches != 0 {
			h.Source = profile.LBR
		}
		p.sink.Begin(h)
		ps.release(p)
	}
	if ps.lost > 0 {
		p.sink.Gap(profile.Gap{Time: p.last, Lost: ps.lost, Reason: "lost by perf"})
		ps.lost = 0
	}
	return nil
}

// reap ends the processes that have exited and have had no samples for exitGrace.
func (ps *processes) reap() error {
	if len(ps.byPID) > maxProcesses {
		return fmt.Errorf("it has more than %d processes at once: record fewer", maxProcesses)
	}
	for len(ps.exited) > 0 && ps.now-ps.exited[0].summary.Time > exitGrace {
		p := ps.exited[0]
		ps.exited = ps.exited[1:]
		switch {
		case ps.byPID[p.pid] != p:
		case ps.now-p.last <= exitGrace: // Perhaps only the main thread has exited, so check again later.
			p.summary.Time, ps.exited = p.last, append(ps.exited, p)
		default:
			if err := ps.end(p, "exited"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (ps *processes) end(p *process, reason string) error {
	delete(ps.byPID, p.pid)
	p.code.Close()
	if p.summary.Samples == 0 {
		return nil
	}
	if err := ps.begin(p); err != nil {
		return err
	}
	if p.summary.Time, p.summary.Reason = p.last, reason; p.hasExited {
		p.summary.Reason = "exited"
	}
	p.sink.End(p.summary)
	ps.sinks--
	return nil
}

func (ps *processes) finish() error {
	for _, pid := range slices.Sorted(maps.Keys(ps.byPID)) {
		if err := ps.end(ps.byPID[pid], "end of file"); err != nil {
			return err
		}
	}
	if more := len(ps.missing) - maxWarnings; more > 0 {
		ps.options.Warn(fmt.Errorf("%d more programs are missing", more))
	}
	switch {
	case ps.instances > 0:
		if ps.events.best&ofTime == 0 {
			ps.options.Warn(fmt.Errorf("its branch records were sampled by %s, so shares are of that and not of time", ps.events.names(ps.events.best)))
		}
		return nil
	case ps.options.PID != nil:
		return fmt.Errorf("it has no samples of pid %d: leave out -p to see the pids that it has", *ps.options.PID)
	}
	return fmt.Errorf("it has no samples of %s: record for longer, or at a higher rate", cmp.Or(ps.events.names(ps.events.best), "any event"))
}
