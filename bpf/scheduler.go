package bpf

import (
	"errors"
	"io"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
)

// A SchedulerHook takes samples at the ticks of the scheduler's clock, for the instances that have a SchedulerShare.
type SchedulerHook struct {
	program *ebpf.Program
	link    io.Closer // nil while it is off
}

// LoadSchedulerHook loads the hook, which is off. It needs the kernel function that the scheduler's timer runs.
// The hook is closed with the sampler.
func (s *Sampler) LoadSchedulerHook(function uint64) (*SchedulerHook, error) {
	spec, err1 := newSpec()
	python, err2 := loadPython()
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	if err := spec.Variables["scheduler_function"].Set(function); err != nil {
		return nil, err
	}
	// A tail call stays within one type of program, so the hook has stages of its own. It has its own draft too,
	// because a hardware clock may interrupt it.
	shared := map[string]*ebpf.Map{
		"samples": s.objects.Samples, "instances": s.objects.Instances, "hosts": s.objects.Hosts,
		"members": s.objects.Members, "device_mappers": s.objects.DeviceMappers,
	}
	for _, name := range []string{"stages", "draft", "script_frames"} {
		own, err := ebpf.NewMap(spec.Maps[name])
		if err != nil {
			return nil, err
		}
		shared[name], s.owned = own, append(s.owned, own)
	}
	options := ebpf.CollectionOptions{Cache: btf.NewCache(), MapReplacements: shared}
	loadStage := func(stage uint32, spec *ebpf.CollectionSpec, name string) error {
		program, err := loadProgram(spec, name, ebpf.RawTracepoint, options)
		if err != nil {
			return err
		}
		return errors.Join(shared["stages"].Put(stage, program), program.Close())
	}
	if err := loadStage(finishStage, spec, "finish"); err != nil {
		return nil, err
	}
	// A kernel that refuses these refuses the clocks' too.
	_, _ = loadStage(boundStage, spec, "bound_stack"), loadStage(pythonStage, python, "walk_python")
	program, err := loadProgram(spec, "on_timer", ebpf.RawTracepoint, options)
	if err != nil {
		return nil, err
	}
	hook := &SchedulerHook{program: program}
	s.owned = append(s.owned, hook)
	return hook, hook.try(s.Host)
}

// try fails unless the hook sees a tick. It sees none on a kernel that runs without high-resolution timers.
func (h *SchedulerHook) try(host *Host) error {
	const patience = 100 * time.Millisecond
	if err := h.Set(true); err != nil {
		return err
	}
	for start := time.Now(); time.Since(start) < patience; { // an idle CPU has no ticks
		if host.SeesScheduler {
			return h.Set(false)
		}
	}
	return errors.Join(errors.New("the scheduler's clock is no high-resolution timer"), h.Set(false))
}

// Set turns the hook on or off. While it is on, it runs at every timer of the host.
func (h *SchedulerHook) Set(on bool) (err error) {
	switch {
	case on && h.link == nil:
		h.link, err = attach(h.program, "hrtimer_expire_entry")
	case !on && h.link != nil:
		err, h.link = h.link.Close(), nil
	}
	return err
}

// Close unloads the hook.
func (h *SchedulerHook) Close() error { return errors.Join(h.Set(false), h.program.Close()) }
