// Package bpf holds the programs that run in the kernel at each sample, and loads them.
//
// sampler.c decides whose sample it is and sends it to the ring. On x86-64 it first hands over to
// lookahead.c, which adds the branches that the thread is about to execute. Before that, python.c lists
// the frames of a thread that runs Python. The compiled objects are committed, so that building needs no clang; `make generate` renews them.
package bpf

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/ringbuf"
	"github.com/cilium/ebpf/rlimit"
	"golang.org/x/sys/unix"
)

//go:generate go tool bpf2go -target amd64,arm64 -type sample_kind -type python_layout -type module sampler sampler.c -- -I/usr/include/x86_64-linux-gnu -fdebug-prefix-map=$PWD=.

type (
	// Sample is struct sample. Of Data, only the first Length values are valid.
	Sample = samplerSample
	// Member is struct member: a process of an instance.
	Member = samplerMember
	// Module is struct module.
	Module = samplerModule
	// Instance is struct instance. The programs use it concurrently.
	Instance = samplerInstance
	// Host is struct host. The programs use it concurrently.
	Host = samplerHost
)

// The values of Sample.Kind.
const (
	SampleKernel     = samplerSampleKindSAMPLE_KERNEL
	SampleUnfollowed = samplerSampleKindSAMPLE_UNFOLLOWED
	SampleLookahead  = samplerSampleKindSAMPLE_LOOKAHEAD
	SampleLBR        = samplerSampleKindSAMPLE_LBR
	SampleScheduler  = samplerSampleKindSAMPLE_SCHEDULER
)

// Places bounds Sample.Place.
const Places = 64 * len(Instance{}.Familiar)

// The values of enum stage.
const (
	pythonStage uint32 = iota
	lookaheadStage
	boundStage
	finishStage
)

const hostPIDNamespace = 0xEFFFFFFC // PROC_PID_INIT_INO

// A Sampler is the loaded sampling program with its ring. Nothing is pinned, so the kernel frees it all when this
// process ends for any reason.
type Sampler struct {
	// Instances is shared with the programs, and indexed by Member.Instance.
	Instances []Instance
	// Host is shared with the programs.
	Host *Host

	objects struct {
		samplerMaps
		OnTick *ebpf.Program `ebpf:"on_tick"`
		Finish *ebpf.Program `ebpf:"finish"`
	}
	spec   *ebpf.CollectionSpec
	types  *btf.Cache
	ring   *ringbuf.Reader
	record ringbuf.Record
	sample Sample // the record's
	held   bool   // the record is yet to be returned
	owned  []io.Closer

	script      []uint64
	triedPython bool
}

// LoadSampler loads the programs, and starts to follow the forks and exits of members. With branches,
// samples carry the hardware's branch records.
func LoadSampler(branches bool) (*Sampler, error) {
	s := &Sampler{types: btf.NewCache()}
	if err := s.load(branches); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// newSpec returns the programs of sampler.c, set to give the ids of this process's PID namespace.
func newSpec() (*ebpf.CollectionSpec, error) {
	spec, err := loadSampler()
	var namespace unix.Stat_t
	if err == nil && unix.Stat("/proc/self/ns/pid", &namespace) == nil && namespace.Ino != hostPIDNamespace {
		err = spec.Variables["pid_namespace"].Set(uint32(namespace.Ino))
	}
	return spec, err
}

func (s *Sampler) load(branches bool) error {
	// Kernels before 5.11 charge maps to RLIMIT_MEMLOCK. If it cannot be raised, loading says so.
	_ = rlimit.RemoveMemlock()
	spec, err := newSpec()
	if err != nil {
		return err
	}
	if err := spec.Variables["with_branches"].Set(branches); err != nil {
		return err
	}
	s.spec = spec.Copy()
	for _, name := range append([]string{"bound_stack", "on_timer"}, mappingHooks...) {
		delete(spec.Programs, name)
	}
	collection, err := ebpf.NewCollectionWithOptions(spec, ebpf.CollectionOptions{Cache: s.types})
	if err != nil {
		return err
	}
	defer collection.Close() // a link keeps its program loaded
	for name, program := range spec.Programs {
		if program.Type == ebpf.PerfEvent {
			continue
		}
		hook, err := attach(collection.Programs[name], program.AttachTo)
		if err != nil {
			return err
		}
		s.owned = append(s.owned, hook)
	}
	if err := collection.Assign(&s.objects); err != nil {
		return err
	}
	s.owned = append(s.owned, &s.objects.samplerMaps, s.objects.OnTick, s.objects.Finish)
	if err := s.objects.Stages.Put(finishStage, s.objects.Finish); err != nil {
		return err
	}
	if bound, err := s.loadOptional("bound_stack"); err == nil { // without it, a process that maps a device has no stacks
		if err := errors.Join(s.objects.Stages.Put(boundStage, bound), bound.Close()); err != nil {
			return err
		}
	}
	if s.ring, err = ringbuf.NewReader(s.objects.Samples); err != nil {
		return err
	}
	s.owned = append(s.owned, s.ring)
	s.ring.SetDeadline(time.Now()) // never wait

	instances, err1 := mapArray(s.objects.Instances)
	hosts, err2 := mapArray(s.objects.Hosts)
	s.owned = append(s.owned, instances, hosts)
	if err := cmp.Or(err1, err2); err != nil {
		return fmt.Errorf("map a BPF array: %w", err)
	}
	s.Instances, s.Host = View[Instance](instances), &View[Host](hosts)[0]
	return nil
}

// Program returns the descriptor of the program to attach to sampling clocks.
func (s *Sampler) Program() int { return s.objects.OnTick.FD() }

// Ring returns a descriptor that signals urgent samples.
func (s *Sampler) Ring() int { return s.objects.Samples.FD() }

// Shared is what the look-ahead program has in common with the sampler: some maps, and the kernel's
// types, which take a while to read.
type Shared = ebpf.CollectionOptions

// Shared returns the options for [LoadLookahead]. The sampler drops its reference to the types, to free them.
func (s *Sampler) Shared() Shared {
	shared := s.sharedMaps()
	s.types, s.spec = nil, nil // nothing more will be loaded
	return shared
}

func (s *Sampler) sharedMaps() Shared {
	return Shared{Cache: s.types, MapReplacements: map[string]*ebpf.Map{
		"samples": s.objects.Samples, "draft": s.objects.Draft, "instances": s.objects.Instances, "hosts": s.objects.Hosts, "stages": s.objects.Stages,
		"script_frames": s.objects.ScriptFrames,
	}}
}

// SetLookahead passes the samples of members that have a code id to the look-ahead program.
func (s *Sampler) SetLookahead(lookahead *ebpf.Program) error {
	return s.objects.Stages.Put(lookaheadStage, lookahead)
}

// Capacity returns how many members there can be.
func (s *Sampler) Capacity() int { return int(s.objects.Members.MaxEntries()) }

// Add makes a process a member. The programs add its future descendants, and remove members that exit.
func (s *Sampler) Add(pid int, member Member) error {
	return s.objects.Members.Put(uint32(pid), &member)
}

// Update changes a member, unless it has exited.
func (s *Sampler) Update(pid int, member Member) {
	_ = s.objects.Members.Update(uint32(pid), &member, ebpf.UpdateExist)
}

// InstanceOf returns the index of a member's instance.
func (s *Sampler) InstanceOf(pid int) (instance uint16, isMember bool) {
	var member Member
	err := s.objects.Members.Lookup(uint32(pid), &member)
	return member.Instance, err == nil
}

// Remove ends a process's membership, if it has one.
func (s *Sampler) Remove(pid int) {
	_ = s.objects.Members.Delete(uint32(pid))
	_ = s.objects.DeviceMappers.Delete(uint32(pid))
}

// Next returns the next sample that was taken by a given time, or nil. It does not block. Stack is the
// chunks that were copied. Both are valid until the next call.
func (s *Sampler) Next(until time.Duration) (_ *Sample, stack []byte, err error) {
	// Stopping short of the ring's end keeps the reader from making a system call.
	for !s.held && s.ring.AvailableBytes() > 0 {
		if err := s.ring.ReadInto(&s.record); err != nil {
			return nil, nil, err
		}
		// A shorter record is on_rename's, which was only meant to wake the reader.
		s.held = len(s.record.RawSample) >= int(unsafe.Offsetof(s.sample.Data))
	}
	if !s.held {
		return nil, nil, nil
	}
	n := copy(unsafe.Slice((*byte)(unsafe.Pointer(&s.sample)), unsafe.Sizeof(s.sample)), s.record.RawSample)
	if s.held = time.Duration(s.sample.Time) > until; s.held {
		return nil, nil, nil
	}
	return &s.sample, s.cutScriptFrames(s.record.RawSample[n:]), nil
}

// cutScriptFrames takes the script frames from the end of a record's chunks, and returns the rest.
func (s *Sampler) cutScriptFrames(chunks []byte) []byte {
	const chunkSize = 1 << 10 // CHUNK
	words := 2 * int(s.sample.ScriptLength)
	for s.script = s.script[:0]; len(s.script) < words && len(chunks) >= chunkSize; {
		last := len(chunks) - chunkSize
		s.script, chunks = append(s.script, View[uint64](chunks[last:])...), chunks[:last]
	}
	s.script = s.script[:min(words, len(s.script))]
	return chunks
}

// ScriptFrames returns what python.c listed for the sample that [Sampler.Next] last returned.
func (s *Sampler) ScriptFrames() []uint64 { return s.script }

// Close unloads the programs.
func (s *Sampler) Close() error {
	var err error
	for _, owned := range slices.Backward(s.owned) {
		err = errors.Join(err, owned.Close())
	}
	return err
}

// Memory is a BPF array that is mapped into this process.
type Memory []byte

func mapArray(array *ebpf.Map) (Memory, error) {
	size := int(array.MaxEntries() * array.ValueSize())
	return unix.Mmap(array.FD(), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

// Close unmaps the array, if it was mapped.
func (m Memory) Close() error {
	if m == nil {
		return nil
	}
	return unix.Munmap(m)
}

// View returns the elements of a mapped array.
func View[T any](m Memory) []T {
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(&m[0])), len(m)/int(unsafe.Sizeof(element)))
}
