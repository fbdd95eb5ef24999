package cpython

import (
	"slices"

	"phased/internal/symbols/runtimes"
)

// listFrames does what bpf/python.c does at a tick. That is sound only while the thread sleeps.
func (h *heap) listFrames(cframe, frame uint64) (listed entries) {
	const ownedByCStack, tagBits = 3, 3
	stamps := map[uint64]uint64{}
	for frame != 0 && len(listed) < 2*maxEntries {
		f := runtimes.Read(h.memory, frame, int(max(h.FramePrevious, h.FrameCode, h.FrameOwner))&^7+8)
		if f == nil {
			return nil
		}
		if code := f.Uint64(int(h.FrameCode)) &^ tagBits; h.FrameOwner != 0 && f[h.FrameOwner] >= ownedByCStack {
			listed = append(listed, frame, 0)
		} else {
			if stamps[code] == 0 {
				stamps[code] = h.readCode(code).stamp()
			}
			listed = append(listed, code, stamps[code])
		}
		if frame = f.Uint64(int(h.FramePrevious)); h.FrameOwner == 0 && h.CFramePrevious != 0 {
			if outer := h.word(cframe + uint64(h.CFramePrevious)); frame == h.word(outer+uint64(h.CFrameFrame)) {
				listed, cframe = append(listed, cframe, 0), outer
			}
		}
	}
	return listed
}

// A threadState is a PyThreadState.
type threadState struct {
	address uint64
	id      uint64 // the pthread_t
}

// listStates returns the threads' states, newest first. The threads of one look share the list.
func (in *interpreter) listStates() []threadState {
	const maxStates = 4096
	if in.states != nil && in.statesAt == in.tick.Time {
		return in.states
	}
	h := &in.heap
	in.states, in.statesAt = in.states[:0], in.tick.Time
	interpreter, state := h.word(h.Interpreters), uint64(0)
	for i := 0; i < maxStates && interpreter|state != 0; i++ {
		if state == 0 {
			state, interpreter = h.word(interpreter+uint64(h.InterpreterThreads)), h.word(interpreter+uint64(h.InterpreterNext))
			continue
		}
		f := runtimes.Read(h.memory, state, int(max(h.ThreadNext, h.ThreadID))+8)
		in.states, state = append(in.states, threadState{state, f.Uint64(int(h.ThreadID))}), f.Uint64(int(h.ThreadNext))
	}
	if state|interpreter != 0 || len(in.states) > 0 && in.states[len(in.states)-1].id == 0 {
		in.states = in.states[:0] // a list that lacks the thread would give another's frames
	}
	return in.states
}

// findFrame returns the innermost frame of the thread that has a stack pointer, or 0. A pthread_t points to the end of
// its thread's stack. Only the first thread's does not, and that stack lies above them all.
func (in *interpreter) findFrame(sp uint64) (cframe, frame uint64) {
	h, states := &in.heap, in.listStates()
	var id uint64
	for _, s := range slices.Backward(states) {
		if id == 0 || s.id > sp && (id <= sp || s.id < id) {
			id = s.id
		}
	}
	for _, s := range states { // a thread has one for each interpreter that it has entered
		if s.id != id || !in.stackRefersTo(s.address) {
			continue
		}
		f := runtimes.Read(h.memory, s.address, int(max(h.ThreadID, h.ThreadFrame))+8)
		cframe = f.Uint64(int(h.ThreadFrame))
		if frame = cframe; h.CFramePrevious != 0 {
			frame = h.word(cframe + uint64(h.CFrameFrame))
		}
		if frame != 0 && f.Uint64(int(h.ThreadID)) == id {
			return cframe, frame
		}
	}
	return 0, 0
}

// stackRefersTo confirms a state. A thread that sleeps on a coroutine's stack would otherwise be given another's.
func (in *interpreter) stackRefersTo(state uint64) bool {
	for at := in.natives[0].stack.start; ; at += 8 {
		if value, copied := in.leaf.Load(at); !copied || value == state {
			return copied
		}
	}
}
