package output

import (
	"time"

	"phased/event"
)

// flushTime is how long a slow reader has for the last events.
const flushTime = 2 * time.Second

// A Set is the places that one program's events go to. Any may be nil.
type Set struct {
	Queue  *Queue
	Direct func(*event.Event) // in place of a queue, where waiting for the reader is right
	Log    *Log               // that either of those writes to
	Socket *Socket
}

// Send sends an event to each.
func (o *Set) Send(e *event.Event) {
	if o.Queue != nil {
		o.Queue.Send(e)
	}
	if o.Direct != nil {
		o.Direct(e)
	}
	if o.Socket != nil {
		o.Socket.Send(e)
	}
}

// Close lets readers have the last events, and closes each.
func (o *Set) Close() error {
	deadline := time.Now().Add(flushTime)
	if o.Queue != nil {
		o.Queue.Close(deadline)
	}
	if o.Socket != nil {
		o.Socket.Close(deadline)
	}
	if o.Log != nil {
		return o.Log.Close()
	}
	return nil
}
