// Package hotspot names and unwinds the frames of Java's HotSpot virtual machine, on x86-64.
//
// Java's frames lie on the thread's own stack, and their code is in the code cache. The VM enters Java through its call
// stub. An interpreted frame keeps a frame pointer, and holds its Method. Any other address leads to a blob of code with
// a fixed frame size. A compiled method's blob, an nmethod, also lists the methods that were inlined at each call.
package hotspot

import (
	"debug/elf"
	"errors"
	"fmt"
	"time"

	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/runtimes"
	"phased/internal/symbols/unwind"
	"phased/word"
)

// The layout of frames is not published, so only these versions are taken to have the one that is known.
const oldest, newest = 17, 25

// A vm is one process's virtual machine.
type vm struct {
	memory runtimes.Memory
	table  *word.Table
	layout
	version int
	unnamed runtimes.Function // stands for generated code, whose address would differ in each run

	tick        time.Duration // of the stack that is being walked
	triedAt     time.Duration // when it was last found not to have started
	callStub    uint64        // where Java returns to the VM; 0 until that has started
	heaps       []heap
	interpreter interpreter

	classes, code watch
	methods       runtimes.Cache[uint64, *method]
	pools         runtimes.Cache[uint64, *pool]
	blobs         runtimes.Cache[uint64, *blob]
	sites         runtimes.Cache[siteKey, *site]
	held          int // roughly, the bytes that have been put in those caches

	steps []int // how many frames the stack had after each step of the walk
}

// Recognise is a [runtimes.Recogniser].
func Recognise(space *addrspace.Space, library addrspace.Library) (runtimes.Runtime, error) {
	if library.Symbol("gHotSpotVMStructs") == 0 {
		return nil, nil
	}
	if space.Machine() != elf.EM_X86_64 {
		return nil, errors.New("the JVM's frames can be read only on x86-64")
	}
	t, err := readTables(space, library.Symbol)
	if len(t) == 0 {
		return nil, err // without an error, the library is still being loaded
	}
	v, err := newVM(space, space.Methods(), t)
	if err != nil {
		return nil, err
	}
	return v, nil
}

func newVM(memory runtimes.Memory, table *word.Table, t tables) (*vm, error) {
	v := &vm{memory: memory, table: table}
	v.unnamed.Method = word.Method{Function: "[jit]", Object: "[jit]"}
	v.version = int(v.read(t["Abstract_VM_Version::_vm_major_version"], 4).Uint32(0))
	if v.version < oldest || v.version > newest {
		return nil, fmt.Errorf("its JVM is not one of Java %d to %d", oldest, newest)
	}
	if missing := v.fill(t); missing != "" {
		return nil, fmt.Errorf("its JVM, of Java %d, does not describe %s", v.version, missing)
	}
	return v, nil
}

func (v *vm) String() string { return fmt.Sprintf("java %d", v.version) }

func (v *vm) Begin(tick runtimes.Tick) {
	const maxHeld = 32 << 20
	if v.tick = tick.Time; tick.Sleeping {
		v.tick = runtimes.Now() // its frames are still there
	}
	if v.held > maxHeld {
		v.methods, v.pools = runtimes.Cache[uint64, *method]{}, runtimes.Cache[uint64, *pool]{}
		v.blobs, v.sites, v.held = runtimes.Cache[uint64, *blob]{}, runtimes.Cache[siteKey, *site]{}, 0
	}
	if v.callStub == 0 && v.tick >= v.triedAt {
		v.start()
	}
}

// start finds the VM's generated code, which is complete once the VM lists its first thread.
func (v *vm) start() {
	v.triedAt = runtimes.Now()
	if v.read(v.pointer(v.static.threads), v.threadCount+4).Uint32(v.threadCount) == 0 {
		return
	}
	if v.heaps, v.interpreter = v.readHeaps(), v.readInterpreter(); v.interpreter.codelets != nil {
		v.callStub, v.classes, v.code = v.pointer(v.static.callStub), v.watchClasses(), v.watchCode()
	}
}

// Visit walks all the frames from here to where the VM called Java.
func (v *vm) Visit(f *unwind.Frame, frames []uint16) ([]uint16, runtimes.Verdict) {
	at := position{pc: f.PC(unwind.X86), sp: f.SP(unwind.X86), interrupted: f.Interrupted()}
	if v.callStub == 0 || v.heapAt(at.pc) == nil {
		return frames, 0
	}
	at.fp, _ = f.FP()
	v.classes.look(v.memory, v.tick)
	v.code.look(v.memory, v.tick)
	before := len(frames)
	frames, verdict := v.walk(f, at, frames)
	if len(frames) == before && at.interrupted && verdict&runtimes.Lost != 0 {
		frames = append(frames, v.unnamed.Number(v.table))
	}
	return frames, verdict
}

func (v *vm) read(address uint64, size int) runtimes.Fields {
	return runtimes.Read(v.memory, address, size)
}

// pointer returns 0 if it cannot read one.
func (v *vm) pointer(address uint64) uint64 { return v.read(address, 8).Uint64(0) }
