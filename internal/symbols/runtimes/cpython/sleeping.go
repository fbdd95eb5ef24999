package cpython

import (
	"runtime"

	"phased/internal/symbols/runtimes"
)

// listFrames does what bpf/python.c does at a tick. That is sound only while the thread sleeps.
func (h *heap) listFrames(threadPointer uint64) (listed entries) {
	const ownedByCStack, tagBits = 3, 3
	cframe, frame := h.findFrame(threadPointer)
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

// findFrame returns the innermost frame of the thread that has a thread pointer, or 0.
func (h *heap) findFrame(threadPointer uint64) (cframe, frame uint64) {
	const maxStates = 1024
	var controlBlock uint64 // CONTROL_BLOCK in BPF
	if runtime.GOARCH == "arm64" {
		controlBlock = 3072
	}
	interpreter, state := h.word(h.Interpreters), uint64(0)
	for i := 0; i < maxStates && threadPointer != 0 && interpreter|state != 0; i++ {
		if state == 0 {
			state, interpreter = h.word(interpreter+uint64(h.InterpreterThreads)), h.word(interpreter+uint64(h.InterpreterNext))
			continue
		}
		f := runtimes.Read(h.memory, state, int(max(h.ThreadNext, h.ThreadID, h.ThreadFrame))+8)
		if threadPointer-f.Uint64(int(h.ThreadID)) <= controlBlock {
			cframe = f.Uint64(int(h.ThreadFrame))
			if frame = cframe; h.CFramePrevious != 0 {
				frame = h.word(cframe + uint64(h.CFrameFrame))
			}
			if frame != 0 {
				break
			}
		}
		state = f.Uint64(int(h.ThreadNext))
	}
	return cframe, frame
}
