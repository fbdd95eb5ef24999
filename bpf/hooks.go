package bpf

import (
	"errors"
	"fmt"
	"maps"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
)

// mappingHooks are the programs that can see each new mapping. No one of them suits every kernel.
var mappingHooks = []string{"on_mapping_stored", "on_mmap", "on_mmap_probe"}

// WatchDevices makes the programs record each member that maps a device from now on. Look-ahead must not be enabled
// until WatchDevices has succeeded.
func (s *Sampler) WatchDevices() (err error) {
	for _, name := range mappingHooks {
		if err = s.hookMappings(name); err == nil {
			break
		}
	}
	return err
}

// loadOptional loads one of the programs that not every kernel can run.
func (s *Sampler) loadOptional(name string) (*ebpf.Program, error) {
	options := s.sharedMaps()
	options.MapReplacements["members"], options.MapReplacements["device_mappers"] = s.objects.Members, s.objects.DeviceMappers
	return loadProgram(s.spec, name, s.spec.Programs[name].Type, options)
}

// loadProgram loads one program of a collection as the given type. It uses those of the options' maps that it has.
func loadProgram(all *ebpf.CollectionSpec, name string, kind ebpf.ProgramType, options ebpf.CollectionOptions) (*ebpf.Program, error) {
	spec := all.Copy()
	spec.Programs = map[string]*ebpf.ProgramSpec{name: spec.Programs[name]}
	spec.Programs[name].Type = kind
	options.MapReplacements = maps.Clone(options.MapReplacements)
	maps.DeleteFunc(options.MapReplacements, func(name string, _ *ebpf.Map) bool { return spec.Maps[name] == nil })
	loaded, err := ebpf.NewCollectionWithOptions(spec, options)
	if err != nil {
		return nil, err
	}
	defer loaded.Close()
	return loaded.DetachProgram(name), nil
}

func (s *Sampler) hookMappings(name string) error {
	program, err := s.loadOptional(name)
	if err != nil {
		return err
	}
	defer program.Close()
	hook, err := attach(program, s.spec.Programs[name].AttachTo)
	if err != nil {
		return err
	}
	// The hook is trusted only if it sees a test mapping made by this process.
	memory, err := mapArray(s.objects.Hosts)
	if err == nil {
		err = memory.Close()
	}
	if err == nil && !s.Host.SeesMappings {
		err = fmt.Errorf("%s sees no mappings", name)
	}
	if err != nil {
		return errors.Join(err, hook.Close())
	}
	s.owned = append(s.owned, hook)
	return nil
}

// attach runs a program at a raw tracepoint or at the entry of a kernel function.
func attach(program *ebpf.Program, at string) (hook link.Link, err error) {
	switch program.Type() {
	case ebpf.Tracing:
		hook, err = link.AttachTracing(link.TracingOptions{Program: program})
	case ebpf.Kprobe:
		hook, err = link.Kprobe(at, program, nil)
	default:
		hook, err = link.AttachRawTracepoint(link.RawTracepointOptions{Name: at, Program: program})
	}
	if err != nil {
		return nil, fmt.Errorf("attach to %s: %w", at, err)
	}
	return hook, nil
}
