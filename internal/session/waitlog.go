package session

import (
	"cmp"
	"slices"
	"time"

	"phased/event"
	"phased/word"
	"phased/word/profile"
)

const (
	keptLooks = 64
	// With fewer looks at a visit than this, earlier visits make up the number.
	enoughLooks = 8
	// What is remembered of earlier visits is bounded by these.
	maxPhasesWithWaits = 1 << 10
	maxPlacesOfPhase   = 16
)

// A waitLog keeps the latest looks, and where threads waited in each phase.
type waitLog struct {
	recent   []namedLook
	earlier  map[int][]event.Wait // by phase
	frames   []word.Method
	busy     bool          // the last look was taken before the instance went quiet
	lastBusy time.Duration // when the last such look was taken
}

type namedLook struct {
	time  time.Duration
	waits []event.Wait
}

func (l *waitLog) add(look *profile.Waits, methods *word.Table) {
	named := namedLook{time: look.Time}
	for _, w := range look.Waiting {
		l.frames = l.frames[:0]
		for _, number := range w.Frames {
			l.frames = append(l.frames, methods.Named(number))
		}
		named.waits = append(named.waits, event.Wait{Kind: string(w.Kind), Function: profile.WaitingFunction(l.frames), Threads: float64(w.Threads)})
	}
	l.recent = append(l.recent[max(0, len(l.recent)-keptLooks+1):], named)
}

// from returns the looks at or after a time.
func (l *waitLog) from(since time.Duration) []namedLook {
	first, _ := slices.BinarySearchFunc(l.recent, since, func(look namedLook, at time.Duration) int { return cmp.Compare(look.time, at) })
	return l.recent[first:]
}

// inPhase returns the mean waits of a visit so far.
func (l *waitLog) inPhase(phase int, since time.Duration) []event.Wait {
	return l.mean(l.from(since), phase)
}

// latest returns the mean waits of the looks since a time, or else the last look's.
func (l *waitLog) latest(since time.Duration) []event.Wait {
	count := max(1, len(l.from(since)))
	return l.mean(l.recent[max(0, len(l.recent)-count):], 0)
}

// endVisit remembers where threads waited in a visit.
func (l *waitLog) endVisit(phase int, since, end time.Duration) {
	looks := l.from(since)
	if looks = looks[:len(looks)-len(l.from(end))]; len(looks) == 0 {
		return
	}
	if l.earlier == nil || len(l.earlier) == maxPhasesWithWaits {
		l.earlier = map[int][]event.Wait{}
	}
	l.earlier[phase] = event.ChiefWaits(l.mean(looks, phase), maxPlacesOfPhase)
}

func (l *waitLog) mean(looks []namedLook, phase int) (mean []event.Wait) {
	count, index := len(looks), map[event.Wait]int{}
	earlier, known := l.earlier[phase]
	if known {
		count = max(count, enoughLooks)
	}
	add := func(waits []event.Wait, weight int) {
		for _, w := range waits {
			place := event.Wait{Kind: w.Kind, Function: w.Function}
			if _, seen := index[place]; !seen {
				index[place], mean = len(mean), append(mean, place)
			}
			mean[index[place]].Threads += w.Threads * float64(weight) / float64(count)
		}
	}
	add(earlier, count-len(looks))
	for _, look := range looks {
		add(look.waits, 1)
	}
	return mean
}
