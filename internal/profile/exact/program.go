package exact

import (
	"slices"

	"phased/internal/isa"
	"phased/internal/proc"
	"phased/internal/proc/stall"
	"phased/internal/symbols/addrspace"
)

// A program is the code of one process.
type program struct {
	pid      int
	threads  int
	code     *addrspace.Space
	mappings []addrspace.Mapping
	decoded  map[uint64]isa.Instruction
}

func (t *tracer) addThread(tid int) *thread {
	pid := tid
	if status, err := proc.Status(tid); err == nil {
		pid = status.TGID
	}
	p := t.programs[pid]
	if p == nil {
		p = &program{pid: pid, code: addrspace.New(t.methods, t.objects, addrspace.Live(pid), stall.Unlimited), decoded: map[uint64]isa.Instruction{}}
		t.programs[pid] = p
	}
	p.threads++
	t.threads[tid], t.started = &thread{program: p}, true
	return t.threads[tid]
}

func (t *tracer) removeThread(tid int) {
	th := t.threads[tid]
	if th == nil {
		return
	}
	delete(t.threads, tid)
	t.listener.Remapping(th.code)
	if th.threads--; th.threads == 0 {
		delete(t.programs, th.pid)
	}
}

// readMappings reads the process's mappings again, because a system call may have changed them.
func (p *program) readMappings(tid int, listener Listener) {
	mappings, _, err := addrspace.ReadMaps(tid)
	if err != nil || slices.Equal(mappings, p.mappings) {
		return
	}
	listener.Remapping(p.code)
	p.mappings = mappings
	p.code.Exec()
	clear(p.decoded)
	for _, m := range mappings {
		p.code.Map(m)
	}
}

func (p *program) instruction(address uint64) isa.Instruction {
	in, ok := p.decoded[address]
	if decode := isa.DecoderFor(p.code.Machine()); !ok && decode != nil {
		var text [16]byte
		in, _ = decode(text[:p.code.Read(address, text[:])], address)
		if !p.code.Volatile(address) {
			p.decoded[address] = in
		}
	}
	return in
}
