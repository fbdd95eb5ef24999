package session

import (
	"fmt"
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
	ChangesOften() bool
	TimeToDecision() time.Duration
	Confirmed() time.Duration
}

func (s Settings) open(methods *word.Table, known *detector.Library) (phaseDetector, error) {
	switch s.Detector {
	case Auto:
		auto, err := detector.NewAuto(s.MinPhase, methods)
		if err == nil && known != nil {
			auto.Use(known)
		}
		return autoAdapter{auto}, err
	case Paper:
		paper, err := detector.NewTimedPaper(s.Paper, methods)
		return paperAdapter{paper}, err
	}
	return nil, fmt.Errorf("there is no detector %q: use auto or paper", s.Detector)
}

type autoAdapter struct{ *detector.Auto }

func (a autoAdapter) add(s *profile.Sample, changed func(*detector.Change)) {
	sample := detector.Sample{Time: s.Time, At: s.At, Kernel: s.Kernel, Frames: s.Frames, Thread: detector.Thread(s.Thread)}
	// A stack that ends in code with no rule always ends there, so it is as good as a whole one.
	sample.Cut = s.StackEnd != profile.Whole && s.StackEnd != profile.NoRule
	if s.Directed {
		sample.Words = s.Words
	}
	if change := a.Add(sample); change != nil {
		changed(change)
	}
}

func (autoAdapter) addWaits(*profile.Waits, func(*detector.Change)) {}

func (a autoAdapter) pause(since time.Duration) { a.Pause(since) }

type paperAdapter struct{ *detector.TimedPaper }

func (a paperAdapter) add(s *profile.Sample, changed func(*detector.Change)) {
	a.Write(s.Time, s.Words, changed)
}

func (paperAdapter) addWaits(*profile.Waits, func(*detector.Change)) {}

func (a paperAdapter) pause(time.Duration) { a.Pause() }

// The paper's chunks are counted in words, so it is best served by an even rate.
func (paperAdapter) Stability() detector.Stability { return detector.Stable }
func (paperAdapter) ChangesOften() bool            { return false }
func (paperAdapter) TimeToDecision() time.Duration { return 0 }
