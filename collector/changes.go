package collector

import (
	"phased/internal/profile/record"
	"phased/internal/symbols/addrspace"
)

// handleRecord follows one of the kernel's records. Those of other processes are dropped here.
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
	switch {
	case p == nil:
		if r.Kind == record.Exec || r.Kind == record.Name && r.PID == r.TID {
			c.options.Appeared(r.PID)
		}
	case r.Kind == record.Sample:
		p.handleRingSample(r)
	case r.Kind == record.Throttle:
		p.target.gap(r.Time, 1, "throttled")
	case r.Kind == record.Exec:
		p.executed(r)
	case r.Time < p.known:
	case r.Kind == record.Map:
		p.mapped(r.Mapping(), r.Code)
	case r.Kind == record.Name:
		p.name(r.TID, string(r.Text))
	case r.Kind == record.Fork:
		p.target.noteBirth()
		p.setWatched(r.TID, p.watched[r.ParentTID])
	case r.Kind == record.Exit:
		p.target.meter.threads--
		p.setWatched(r.TID, false)
		if r.TID == p.pid || p.isLeaderless() {
			p.mayHaveEnded, p.target.meter.exits = true, true
		}
	}
}

// recoverFromLoss reads again what may have changed. Reading every sleeping target too would take
// long enough for the rings to fill once more, so those wait for their next sample.
func (c *Collector) recoverFromLoss(r *record.Record) {
	for _, t := range c.targets {
		if c.sampler == nil {
			t.gap(r.Time, r.Lost, "ring full")
		}
		if t.unsure = c.sampler != nil && t.idle && !t.ranSinceScan(); !t.unsure {
			t.rescan()
		}
	}
}

func (c *Collector) forked(r *record.Record) {
	if old := c.processes[r.PID]; old != nil {
		if r.Time < old.known {
			return
		}
		old.forget() // its pid has been reused
	}
	parent := c.processes[r.ParentPID]
	if parent == nil {
		return
	}
	parent.target.noteBirth()
	if c.translator != nil && parent.translations.shared { // it has forked before, so its children are spared the work
		parent.mapsNoDevice()
	}
	child := parent.target.join(r.PID)
	child.code = parent.code.Fork(addrspace.Live(r.PID))
	child.known, child.devices, child.unread, child.counted.parent = r.Time, parent.devices, parent.unread, parent
	// A server's first process seldom runs, but its workers should share their translations.
	if c.translator != nil && parent.translations.space == 0 && parent.devices != mapsDevice {
		c.translator.giveSpace(parent)
	}
	parent.translations.shared = true
	child.translations = parent.translations
	child.setWatched(r.TID, parent.watched[r.ParentTID])
}

func (t *Instance) noteBirth() {
	t.stale = true
	t.meter.threads++
	t.meter.births++
}

func (p *process) executed(r *record.Record) {
	p.awaitingExec = false
	if r.Time < p.known {
		return
	}
	p.code.Exec()
	p.devices, p.liveThread, p.mayHaveEnded, p.unread, p.translations = noDevices, p.pid, false, false, translations{}
	clear(p.watched)
	p.name(r.TID, string(r.Text))
}

// mapped follows a new mapping.
func (p *process) mapped(m addrspace.Mapping, code bool) {
	var void bool
	if code {
		// Processes that share translations must agree on all code that is not checked as it runs.
		void = p.code.Map(m) || p.translations.shared && !p.code.Volatile(m.Start)
	} else {
		void = p.code.Unmap(m.Start, m.End)
	}
	if void {
		p.translations = translations{}
	}
}
