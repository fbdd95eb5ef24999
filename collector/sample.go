package collector

import (
	"runtime"
	"time"
	"unsafe"

	"phased/bpf"
	"phased/internal/isa"
	"phased/internal/profile/encode"
	"phased/internal/symbols/unwind"
	"phased/word/profile"
)

// handleSample turns a sample from the BPF ring into words.
func (c *Collector) handleSample(s *bpf.Sample, stack []byte) {
	p := c.processOf(s)
	if p == nil || !p.acceptSample(int(s.Tid)) {
		return
	}
	if s.Kind == bpf.SampleScheduler {
		c.dropSchedulerFrames(s)
	}
	if p.checkDevices(); s.MapsDevice {
		p.devices, p.translations = mapsDevice, translations{}
	}
	if places := &p.instance.places; s.HasRegisters {
		places.unconfirmed = append(places.unconfirmed, placedTick{time.Duration(s.Time), s.Place})
	}
	c.setTick(s, stack)
	var branches []isa.Branch
	if s.Kind == bpf.SampleLBR {
		branches = p.decodeBranches(unsafe.Slice((*byte)(unsafe.Pointer(&s.Data)), 8*int(s.Length)))
	} else if c.translator != nil && s.Kind != bpf.SampleKernel && s.Kind != bpf.SampleUnfollowed {
		branches = c.translator.follow(p, s)
	}
	p.instance.encoder.SkipSites = s.Kind == bpf.SampleUnfollowed
	p.emit(time.Duration(s.Time), int(s.Tid), s.Kind == bpf.SampleKernel, s.Ip, branches)
	if member := p.member(); member != s.Member {
		c.sampler.Update(p.pid, member)
	}
}

// ownArch is the architecture of the processes whose stacks can be unwound here.
var ownArch = map[string]*unwind.Arch{"amd64": unwind.X86, "arm64": unwind.ARM64}[runtime.GOARCH]

// setTick takes a sample's kernel frames, registers and stack.
func (c *Collector) setTick(s *bpf.Sample, stack []byte) {
	c.tick = encode.Tick{}
	if s.Kind == bpf.SampleKernel {
		c.tick.Kernel = s.Data[:s.Length]
		c.tick.Symbols = c.kernel.For(c.tick.Kernel)
	}
	if !s.HasRegisters {
		return
	}
	c.thread, c.tick.Thread = unwind.Thread{}, &c.thread
	for register, value := range s.Registers {
		c.thread.Set(uint8(register), value)
	}
	c.tick.Data = c.sampler.ScriptFrames()
	missing := s.StackMissing
	for i, chunks := range s.StackChunks {
		size := min(len(stack), int(chunks)*unwind.ChunkSize)
		c.thread.Stack[i] = unwind.Region{Start: s.StackStart[i], Bytes: stack[:size], Missing: missing}
		stack, missing = stack[size:], missing>>chunks
	}
}

func (p *process) decodeBranches(stack []byte) []isa.Branch {
	p.instance.summary.BranchEntries += uint64(len(stack) / encode.EntrySize)
	return p.instance.encoder.DecodeBranches(p.space, stack)
}

// processOf returns the process that a sample fell on. The BPF programs see every fork, so a member that the collector
// does not know is a descendant whose fork record was lost.
func (c *Collector) processOf(s *bpf.Sample) *process {
	pid := int(s.Pid)
	if p := c.processes[pid]; p != nil {
		if p.instance.needsRescan {
			p.instance.rescan()
		}
		return c.processes[pid]
	}
	slot, isMember := c.sampler.InstanceOf(pid)
	if !isMember {
		return nil
	}
	for _, in := range c.instances {
		if in.slot == slot && in.adopt(pid) == nil {
			return c.processes[pid]
		}
	}
	c.sampler.Remove(pid)
	return nil
}

func (p *process) acceptSample(tid int) bool {
	in := p.instance
	if in.account.interrupts++; in.hasManyThreads() && len(in.meter.active) < manyThreads {
		in.meter.active[tid] += in.period
	}
	if p.awaitingExec || !p.watches(tid) {
		return false
	}
	// Without its mappings, the sample would be taken for code that has no name.
	if p.mapsUnread && (in.mapsLimiter.Stalled() || p.scan() != nil || p.mapsUnread) {
		in.unnamed++
		return false
	}
	return true
}

// emit gives the sink one sample.
func (p *process) emit(at time.Duration, tid int, inKernel bool, ip uint64, branches []isa.Branch) {
	in := p.instance
	in.newSamples++
	in.meter.sampled = true
	in.noteRunning(p, tid, at)
	s := &in.sample
	s.Time, s.Period = in.clamp(at), in.weighSample(tid, at)
	if in.collector.source == profile.LBR && in.kind != withScheduler {
		s.Period = in.drift.weigh(s.Period)
	}
	p.sampled += s.Period
	if !inKernel {
		in.summary.Samples++
	}
	in.encoder.Encode(s, p.space, inKernel, ip, branches)
	p.findRuntime(false)
	in.collector.tick.Runtime, in.collector.tick.TID = p.runtime, tid
	in.encoder.EncodeStack(s, p.space, &in.collector.tick)
	s.Thread = profile.Thread{Name: p.threadName(tid), Process: p.threadName(p.pid)}
	in.sink.Sample(s)
}
