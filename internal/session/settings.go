package session

import (
	"fmt"
	"time"

	"phased/detector"
	"phased/word"
	"phased/word/profile"
)

// The detectors' names.
const (
	Auto  = "auto"
	Paper = "paper"
)

// Settings choose a detector and set it up.
type Settings struct {
	Detector string               `json:"detector"`
	MinPhase time.Duration        `json:"min_phase_ns"`
	Paper    detector.PaperConfig `json:"paper"`
}

// Defaults returns the settings that need no tuning.
func Defaults() Settings {
	return Settings{
		Detector: Auto,
		MinPhase: detector.DefaultMinPhase,
		Paper:    detector.PaperConfig{ChunkSize: 2048, Model: detector.Weighted, Threshold: 0.5},
	}
}

// Validate returns what is wrong with the settings, if anything is.
func (s Settings) Validate() error {
	_, err := s.open(nil, nil)
	return err
}

// A finder is either detector.
type finder interface {
	add(s *profile.Sample, changed func(*detector.Change))
	pause(since time.Duration)
	Stability() detector.Stability
	ChangesOften() bool
	TimeToDecision() time.Duration
	Confirmed() time.Duration
}

func (s Settings) open(methods *word.Table, known *detector.Library) (finder, error) {
	switch s.Detector {
	case Auto:
		auto, err := detector.NewAuto(s.MinPhase, methods)
		if err == nil && known != nil {
			auto.Use(known)
		}
		return autoFinder{auto}, err
	case Paper:
		paper, err := detector.NewTimedPaper(s.Paper, methods)
		return paperFinder{paper}, err
	}
	return nil, fmt.Errorf("there is no detector %q: use auto or paper", s.Detector)
}

type autoFinder struct{ *detector.Auto }

func (f autoFinder) add(s *profile.Sample, changed func(*detector.Change)) {
	sample := detector.Sample{Time: s.Time, At: s.At}
	if s.Directed {
		sample.Words = s.Words
	}
	if change := f.Add(sample); change != nil {
		changed(change)
	}
}

func (f autoFinder) pause(since time.Duration) { f.Pause(since) }

type paperFinder struct{ *detector.TimedPaper }

func (f paperFinder) add(s *profile.Sample, changed func(*detector.Change)) {
	f.Write(s.Time, s.Words, changed)
}

func (f paperFinder) pause(time.Duration) { f.Pause() }

// The paper's chunks are counted in words, so it is best served by an even rate.
func (paperFinder) Stability() detector.Stability { return detector.Stable }
func (paperFinder) ChangesOften() bool            { return false }
func (paperFinder) TimeToDecision() time.Duration { return 0 }
