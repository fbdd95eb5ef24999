package stall

import "time"

// A worker is a goroutine that makes calls. It is used again, since a new one would have to grow its stack, which costs
// as much as the call.
type worker struct {
	calls           chan func()
	done, abandoned chan struct{}
	timer           *time.Timer
}

var resting = make(chan *worker, 1)

func takeWorker() *worker {
	select {
	case w := <-resting:
		return w
	default:
	}
	w := &worker{make(chan func()), make(chan struct{}), make(chan struct{}), time.NewTimer(tick)}
	go func() {
		for call := range w.calls {
			call()
		}
	}()
	return w
}

func (w *worker) rest() {
	w.timer.Stop()
	select {
	case resting <- w:
	default:
		w.abandon()
	}
}

// abandon lets the goroutine end once its call has.
func (w *worker) abandon() {
	close(w.abandoned)
	close(w.calls)
}
