package session

import (
	"fmt"
	"slices"
	"time"

	"phased/detector"
	"phased/word"
	"phased/word/profile"
)

// A phaseDetector is what a session needs of the auto detector or the paper's.
type phaseDetector interface {
	add(s *profile.Sample, changed func(*detector.Change))
	addWaits(look *profile.Waits, changed func(*detector.Change))
	pause(since time.Duration)
	Stability() detector.Stability
	TimeToDecision() time.Duration
	Confirmed() time.Duration
	MinPhase() time.Duration // 0 if it has none of its own
}

func (s Settings) open(methods *word.Table, known *detector.Library) (phaseDetector, error) {
	switch s.Detector {
	case Auto:
		auto, err := detector.NewAuto(s.MinPhase, methods)
		if err != nil {
			return nil, err
		}
		// The first release's traces do not say whether their shortest phase was chosen.
		if auto.Use(known); !s.Chosen && s.MinPhase == detector.DefaultMinPhase {
			auto.AdaptScale()
		}
		return autoAdapter{auto}, nil
	case Paper:
		paper, err := detector.NewTimedPaper(s.Paper, methods)
		return paperAdapter{paper}, err
	}
	return nil, fmt.Errorf("there is no detector %q: use auto or paper", s.Detector)
}

type autoAdapter struct{ *detector.Auto }

func (a autoAdapter) add(s *profile.Sample, changed func(*detector.Change)) {
	sample := detector.Sample{Time: s.Time, At: s.At, Kernel: s.Kernel, Frames: s.Frames, Thread: detector.Thread(s.Thread)}
	sample.Cut = s.StackEnd != profile.Whole
	if s.Directed {
		sample.Words = s.Words
	}
	if change := a.Add(sample); change != nil {
		changed(change)
	}
}

// addWaits gives the detector the places that hold the work up: locks and disks, and while nothing runs, wherever the
// threads that do the work wait. A place counts once, so that the size of an idle pool does not matter.
func (a autoAdapter) addWaits(look *profile.Waits, changed func(*detector.Change)) {
	const mostPlaces, fullPart = 8, 25 // threads with a lesser percent of the CPU time count at that part of the looks
	busy := look.Running > 0 || slices.ContainsFunc(look.Waiting, func(w profile.Wait) bool { return w.Kind == profile.OnCPU })
	lot := int(look.Time/profile.Resolution) % fullPart // looks come at random times, and a replay must draw the same
	places := 0
	for _, w := range look.Waiting {
		if (busy || w.Percent <= lot) && w.Kind != profile.OnLock && w.Kind != profile.OnDisk {
			continue
		}
		if places++; places > mostPlaces {
			return
		}
		sample := detector.Sample{Time: look.Time, Waiting: true, Frames: w.Frames, Cut: w.StackEnd != profile.Whole, Thread: detector.Thread(w.Thread)}
		if change := a.Add(sample); change != nil {
			changed(change)
		}
	}
}

func (a autoAdapter) pause(since time.Duration) { a.Pause(since) }

type paperAdapter struct{ *detector.TimedPaper }

func (a paperAdapter) add(s *profile.Sample, changed func(*detector.Change)) {
	a.Write(s.Time, s.Words, changed)
}

func (paperAdapter) addWaits(*profile.Waits, func(*detector.Change)) {}

func (a paperAdapter) pause(time.Duration) { a.Pause() }

// The paper's chunks are counted in words, so it is best served by an even rate.
func (paperAdapter) Stability() detector.Stability { return detector.Stable }
func (paperAdapter) TimeToDecision() time.Duration { return 0 }
func (paperAdapter) MinPhase() time.Duration       { return 0 }
