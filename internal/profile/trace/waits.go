package trace

import (
	"encoding/binary"
	"slices"
	"time"

	"phased/internal/field"
	"phased/word/profile"
)

// A look is a sized record: its time since the previous timed record, the threads that were running, and for each
// place its kind, its threads, their percent of the CPU time and its stack's id.

// maxLookFrames bounds the frames of one look's stacks. Places beyond it are left out.
const maxLookFrames = maxNodes / 4

// Waits adds a look at the threads.
func (w *Writer) Waits(look *profile.Waits) {
	w.makeRoom(0, maxLookFrames)
	body := binary.AppendVarint(nil, int64((look.Time-w.time)/profile.Resolution))
	body = binary.AppendUvarint(body, uint64(look.Running))
	frames := 0
	for _, wait := range look.Waiting {
		if frames += len(wait.Frames) + 1; frames > maxLookFrames {
			break
		}
		body = append(body, byte(max(0, slices.Index(profile.WaitKinds, wait.Kind))))
		body = binary.AppendUvarint(body, uint64(wait.Threads))
		body = append(body, byte(wait.Percent))
		body = binary.AppendUvarint(body, uint64(w.stack(root{wait.Thread, wait.StackEnd}, wait.Frames)))
	}
	w.sized(tagWaits, body)
	w.flushIfDue()
}

// playWaits leaves out a look that has a stack whose definition was lost.
func (r *reader) playWaits(c *field.Cursor, f *frameState) error {
	const mostThreads = 1 << 22 // the kernel's limit
	at := f.time + time.Duration(c.Varint())*profile.Resolution
	look := profile.Waits{Time: max(r.now, at), Running: int(min(c.Uvarint(), mostThreads))}
	for frames := 0; len(c.Rest) > 0; {
		wait := profile.Wait{Kind: profile.OnOther}
		if kind := int(c.Uint8()); kind < len(profile.WaitKinds) {
			wait.Kind = profile.WaitKinds[kind]
		}
		wait.Threads, wait.Percent = int(min(c.Uvarint(), mostThreads)), int(c.Uint8())
		n := r.stack(c.Uvarint())
		if n == nil {
			return nil
		}
		wait.Frames, wait.Thread, wait.StackEnd = r.framesOf(n), n.root.Thread, n.root.end
		if frames += len(wait.Frames) + 1; frames > maxLookFrames {
			return errMalformed
		}
		look.Waiting = append(look.Waiting, wait)
	}
	if c.Short {
		return errMalformed
	}
	if r.sink != nil {
		r.now = look.Time
		r.sink.Waits(&look)
	}
	return nil
}
