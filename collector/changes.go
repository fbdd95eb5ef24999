package collector

import (
	"phased/internal/profile/record"
	"phased/internal/symbols/addrspace"
	"phased/word/profile"
)

// handleRecord applies a kernel record to the process that it concerns, if an instance has that process.
func (c *Collector) handleRecord(r *record.Record) {
	switch {
	case r.Kind == record.Lost:
		c.recoverFromLoss(r)
		return
	case r.Kind == record.Fork && r.PID == r.TID:
		c.forked(r)
		return
	}
	p := c.processes[r.PID]
	if p != nil {
		p.instance.followThreads(r)
	}
	switch {
	case p == nil:
		if r.Kind == record.Exec || r.Kind == record.Name && r.PID == r.TID {
			c.options.OnExec(r.PID)
		}
	case r.Kind == record.Sample:
		if p.acceptSample(r.TID) {
			r.SetTick(&c.tick, &c.thread, ownArch)
			p.emit(r.Time, r.TID, r.Kernel, r.IP, p.decodeBranches(r.Branches))
		}
	case r.Kind == record.Throttle:
		p.instance.gap(r.Time, 1, "throttled")
	case r.Kind == record.Exec:
		p.executed(r)
	case r.Time < p.scannedAt: // the last scan has already seen this change
	case r.Kind == record.Map:
		p.mapped(r.Mapping(), r.Code)
	case r.Kind == record.Name:
		p.setThreadName(r.TID, string(r.Text))
	case r.Kind == record.Fork:
		p.instance.noteNewThread()
		p.setThreadName(r.TID, p.threadName(r.ParentTID))
	case r.Kind == record.Exit:
		p.instance.meter.threads--
		p.setWatched(r.TID, false)
		if r.TID != p.pid {
			delete(p.threadNames, r.TID)
		}
		if r.TID == p.pid || p.isLeaderless() {
			p.mayHaveEnded, p.instance.meter.exits = true, true
		}
	}
}

// recoverFromLoss rescans the instances after records were lost. Sleeping instances are left until their next sample,
// because scanning them all would take long enough for the rings to fill again.
func (c *Collector) recoverFromLoss(r *record.Record) {
	for _, in := range c.instances {
		if c.sampler == nil {
			in.gap(r.Time, r.Lost, profile.RingFull)
		}
		if in.clocks.areSeparate() { // a thread may have started unnoticed
			in.meter.threadsChanged = true
		}
		if in.needsRescan = c.sampler != nil && in.idle && !in.ranSinceScan(); !in.needsRescan {
			in.rescan()
		}
	}
}

func (c *Collector) forked(r *record.Record) {
	if old := c.processes[r.PID]; old != nil {
		if r.Time < old.scannedAt {
			return
		}
		old.forget() // its pid has been reused
	}
	parent := c.processes[r.ParentPID]
	if parent == nil {
		return
	}
	parent.instance.noteNewThread()
	parent.instance.followThreads(r)
	if parent.translations.shared { // check once here, not in each of many children
		parent.checkDevices()
	}
	// A server's first process seldom runs, but its workers should start with their translations.
	if c.translator != nil && len(parent.instance.translated.byKey) > 0 && parent.translations.shared {
		before := parent.member()
		if c.translator.enable(parent); parent.member() != before {
			c.sampler.Update(parent.pid, parent.member())
		}
	}
	child := parent.instance.join(r.PID)
	child.space = parent.space.Fork(addrspace.Live(r.PID))
	child.inheritRuntime(parent)
	child.scannedAt, child.devices, child.mapsUnread, child.counted.parent = r.Time, parent.devices, parent.mapsUnread, parent
	parent.translations.shared = true
	child.translations = parent.translations
	child.setThreadName(r.TID, parent.threadName(r.ParentTID))
}

func (in *Instance) noteNewThread() {
	in.clocksStale = in.clocksStale || !in.clocks.areSeparate()
	in.meter.threads++
	in.meter.newThreads++
}

func (p *process) executed(r *record.Record) {
	p.awaitingExec = false
	if r.Time < p.scannedAt {
		return
	}
	p.space.Exec()
	p.runtime = nil
	p.devices, p.liveThread, p.mayHaveEnded, p.mapsUnread, p.translations = noDevices, p.pid, false, false, translations{}
	clear(p.watched)
	clear(p.threadNames)
	p.setThreadName(r.TID, string(r.Text))
}

// mapped records a new mapping, and drops the process's translations if the mapping invalidates them.
func (p *process) mapped(m addrspace.Mapping, code bool) {
	var invalid bool
	if code {
		// Processes that share translations must agree on all code that has no checksum.
		invalid = p.space.Map(m) || p.translations.shared && !p.space.Volatile(m.Start)
	} else {
		invalid = p.space.Unmap(m.Start, m.End)
		p.noteData(m)
	}
	if invalid {
		p.translations = translations{}
	} else if code && m.Inode != 0 {
		p.translations.offered = 0
	}
}
