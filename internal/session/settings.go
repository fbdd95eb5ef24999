package session

import (
	"encoding/json"
	"fmt"
	"time"

	"phased/detector"
	"phased/event"
	"phased/internal/profile/trace"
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
	Chosen   bool                 `json:"min_phase_chosen,omitempty"` // by the user, so that it stays as it is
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

func (s Settings) marshal() json.RawMessage {
	text, _ := json.Marshal(s) // valid settings hold nothing that JSON cannot
	return text
}

// Adjustments are what the user has asked of the detector in a replay.
type Adjustments struct {
	Given bool // any was, so the phases are decided afresh
	Apply func(Settings) (Settings, error)
}

// over returns the settings of a recording, with the adjustments.
func (a Adjustments) over(recorded trace.Context) (Settings, error) {
	settings := Defaults()
	if recorded.Settings != nil {
		if err := json.Unmarshal(recorded.Settings, &settings); err != nil {
			return settings, fmt.Errorf("its detector's settings are damaged: %w", err)
		}
	}
	return a.Apply(settings)
}

// Replay returns the sink for a saved profile. That gives the events that a trace holds, unless there are
// adjustments. Otherwise a session starts with the settings and the known phases of the recording.
func Replay(recorded trace.Context, adjust Adjustments, send func(*event.Event)) (profile.Sink, error) {
	settings, err := adjust.over(recorded)
	if err != nil {
		return nil, err
	}
	if recorded.Announced && !adjust.Given {
		return &announced{send: send, fallback: New(settings, nil, send)}, nil
	}
	known := new(detector.Library)
	if recorded.Known != nil {
		if err := json.Unmarshal(recorded.Known, known); err != nil {
			return nil, fmt.Errorf("its known phases are damaged: %w", err)
		}
	}
	return New(settings, known, send), nil
}
