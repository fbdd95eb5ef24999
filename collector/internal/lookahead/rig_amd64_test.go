package lookahead

import (
	"os"
	"runtime"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"

	"phased/bpf"
	"phased/collector/internal/lookahead/micro"
	"phased/internal/isa"
	"phased/test/needs"
)

// A rig runs the real look-ahead program at exact points of a child that it single-steps.
type rig struct {
	*testing.T
	cache   *Cache
	ring    *ringbuf.Reader
	codeID  uint16
	modules [len(bpf.Member{}.Modules)]bpf.Module
	pid     int
	code    *processCode
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%+v", err)
	}
}

func newCache(t testing.TB) *Cache {
	needs.Root(t)
	cache, err := New(bpf.Shared{})
	must(t, err)
	t.Cleanup(func() { must(t, cache.Close()) })
	return cache
}

// newRig starts a program, and stops it once it is under way.
func newRig(t *testing.T, argv ...string) *rig {
	r := &rig{T: t, cache: newCache(t)}
	runtime.LockOSThread() // only the thread that started the child may trace it
	t.Cleanup(runtime.UnlockOSThread)

	var err error
	r.ring, err = ringbuf.NewReader(r.cache.objects.Map("samples"))
	must(t, err)
	t.Cleanup(func() { must(t, r.ring.Close()) })

	child, err := os.StartProcess(argv[0], argv, &os.ProcAttr{
		Env: []string{"GODEBUG=asyncpreemptoff=1", "GOGC=off"},
		Sys: &unix.SysProcAttr{Ptrace: true, Pdeathsig: unix.SIGKILL},
	})
	must(t, err)
	t.Cleanup(func() {
		must(t, child.Kill())
		_, err := child.Wait()
		must(t, err)
	})
	r.pid = child.Pid
	r.wait()
	r.runFor(100 * time.Millisecond)
	r.code = openCode(t, r.pid)
	r.codeID = r.cache.NewCodeID()
	return r
}

func (r *rig) wait() unix.Signal {
	var status unix.WaitStatus
	for {
		_, err := unix.Wait4(r.pid, &status, unix.WALL, nil)
		if err == unix.EINTR {
			continue
		}
		must(r, err)
		if !status.Stopped() {
			r.Fatalf("the child ended with status %#x", status)
		}
		return status.StopSignal()
	}
}

func (r *rig) registers() (regs unix.PtraceRegs) {
	must(r, unix.PtraceGetRegs(r.pid, &regs))
	return regs
}

// step reports whether the instruction ran without a signal.
func (r *rig) step() bool {
	must(r, unix.PtraceSingleStep(r.pid))
	return r.wait() == unix.SIGTRAP
}

// runFor lets the child run, and then stops all its threads.
func (r *rig) runFor(d time.Duration) {
	resume := func() { must(r, unix.PtraceCont(r.pid, 0)) }
	signal := func(signal unix.Signal) { must(r, unix.Tgkill(r.pid, r.pid, signal)) }
	signal(unix.SIGCONT)
	for resume(); r.wait() != unix.SIGCONT; {
		resume()
	}
	resume()
	time.Sleep(d)
	for signal(unix.SIGSTOP); r.wait() != unix.SIGSTOP; {
		resume()
	}
	must(r, unix.PtraceCont(r.pid, int(unix.SIGSTOP)))
	r.wait()
	time.Sleep(time.Millisecond) // the others stop in their own time
}

// breakAt runs the program whenever the child is about to execute an address, until the result is called.
func (r *rig) breakAt(address uint64) (remove func()) {
	const execute = 4 // HW_BREAKPOINT_X
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_BREAKPOINT, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})), Sample: 1,
		Bits: unix.PerfBitExcludeKernel, Bp_type: execute, Ext1: address, Ext2: 8,
	}
	fd, err := unix.PerfEventOpen(&attr, r.pid, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		needs.Missing(r, "needs hardware breakpoints: "+err.Error())
	}
	must(r, unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_BPF, r.cache.Program().FD()))
	return func() { must(r, unix.Close(fd)) }
}

// sample steps over a breakpoint, and returns the data of the sample that was taken just before.
func (r *rig) sample() (data []uint64, ran bool) {
	drafts := slices.Repeat([]bpf.Sample{{Member: bpf.Member{CodeId: r.codeID, Modules: r.modules}}}, ebpf.MustPossibleCPU())
	must(r, r.cache.objects.Map("draft").Put(uint32(0), drafts))
	regs := r.registers()
	regs.Eflags &^= 1 << 16 // the resume flag would pass over the breakpoint
	must(r, unix.PtraceSetRegs(r.pid, &regs))

	ran = r.step()
	if r.ring.AvailableBytes() == 0 {
		return nil, false
	}
	r.ring.SetDeadline(time.Now())
	record, err := r.ring.Read()
	must(r, err)
	var sample bpf.Sample
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&sample)), unsafe.Sizeof(sample)), record.RawSample)
	return sample.Data[:sample.Length], ran
}

// sampleHere takes one sample where the child is, and answers its miss.
func (r *rig) sampleHere() (path []isa.Branch, data []uint64) {
	defer r.breakAt(r.registers().Rip)()
	data, _ = r.sample()
	path, miss := r.cache.Path(data, nil)
	if miss != 0 {
		r.translate(miss)
	}
	return path, data
}

// useModules makes modules of the first few files that the child runs.
func (r *rig) useModules() {
	r.code.Volatile(0) // reads the mappings
	free := r.modules[:]
	for _, m := range r.code.mappings {
		if m.Perms.Execute && !m.Perms.Write && m.Inode != 0 && len(free) > 0 {
			free[0], free = bpf.Module{Start: uint64(m.StartAddr), Size: uint32(m.EndAddr - m.StartAddr), CodeId: r.cache.NewCodeID()}, free[1:]
		}
	}
}

func (r *rig) translate(address uint64) {
	if i := slices.IndexFunc(r.modules[:], func(m bpf.Module) bool { return address-m.Start < uint64(m.Size) }); i >= 0 {
		r.cache.TranslateIn(r.modules[i], r.code, address)
	} else {
		r.cache.Translate(r.codeID, r.code, address)
	}
}

// A Stop is the reason that a path ended.
type Stop uint8

// The reasons, as in bpf/lookahead_machine.h.
const (
	Skipped     Stop = iota // no path was followed
	Full                    // the path has all the words that were wanted
	Limit                   // it ran out of steps or of room
	Unknown                 // a transfer depends on an unknown value
	Unsupported             // it met an instruction such as a system call
	Fault                   // memory could not be read
	Miss                    // a translation is missing or stale
)

func (s Stop) String() string {
	return [...]string{"skipped", "full", "limit", "unknown", "unsupported", "fault", "miss"}[s]
}

// Stopped tells from the data of a sample why its path ended.
func Stopped(data []uint64) Stop {
	if len(data) == 0 {
		return Skipped
	}
	return Stop(data[0] >> micro.AddressBits)
}
