package collector

import (
	"time"
	"unsafe"

	"phased/bpf"
	"phased/internal/isa"
	"phased/internal/profile/encode"
	"phased/internal/profile/record"
)

// handleSample turns a sample from the BPF ring into words.
func (c *Collector) handleSample(s *bpf.Sample) {
	p := c.processOf(s)
	if p == nil || !p.wants(int(s.Tid)) {
		return
	}
	var branches []isa.Branch
	if s.Kind == bpf.SampleLBR {
		branches = p.unstack(unsafe.Slice((*byte)(unsafe.Pointer(&s.Data)), 8*int(s.Length)))
	} else if c.translator != nil && s.Kind != bpf.SampleKernel {
		branches = c.translator.follow(p, s)
	}
	p.emit(time.Duration(s.Time), s.Kind == bpf.SampleKernel, s.Ip, branches)
}

// handleRingSample does the same for a sample from a perf ring.
func (p *process) handleRingSample(r *record.Record) {
	if p.wants(r.TID) {
		p.emit(r.Time, r.Kernel, r.IP, p.unstack(r.Branches))
	}
}

func (p *process) unstack(stack []byte) []isa.Branch {
	p.target.summary.BranchEntries += uint64(len(stack) / encode.EntrySize)
	return p.target.encoder.Unstack(p.code, stack)
}

// processOf returns the process that a sample fell on. The BPF programs miss no fork, so one that
// they know and we do not is a descendant whose record was lost.
func (c *Collector) processOf(s *bpf.Sample) *process {
	pid := int(s.Pid)
	if p := c.processes[pid]; p != nil {
		if p.target.unsure {
			p.target.rescan()
		}
		return c.processes[pid]
	}
	slot, isMember := c.sampler.TargetOf(pid)
	if !isMember {
		return nil
	}
	for _, t := range c.targets {
		if t.slot == slot && t.adopt(pid) == nil {
			return c.processes[pid]
		}
	}
	c.sampler.Remove(pid)
	return nil
}

func (p *process) wants(tid int) bool {
	t := p.target
	if t.ledger.interrupts++; t.isCrowded() && len(t.meter.active) < maxThreadClocks {
		t.meter.active[tid] = true
	}
	if p.awaitingExec || !p.watches(tid) {
		return false
	}
	// Without its mappings, the sample would be taken for code that has no name.
	if p.unread && (t.mapsGuard.Stalled() || p.scan() != nil || p.unread) {
		t.unnamed++
		return false
	}
	return true
}

// emit gives the sink one sample.
func (p *process) emit(at time.Duration, inKernel bool, ip uint64, branches []isa.Branch) {
	t := p.target
	t.fresh++
	t.meter.sampled = true
	p.sampled += t.period
	s := &t.sample
	s.Time, s.Period = t.clamp(at), t.period
	if !inKernel {
		t.summary.Samples++
	}
	t.encoder.Encode(s, p.code, inKernel, ip, branches)
	t.sink.Sample(s)
}
