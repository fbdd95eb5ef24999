package session

import (
	"encoding/json"
	"fmt"

	"phased/detector"
	"phased/event"
	"phased/internal/profile/trace"
)

// Replay returns a session for a saved profile. It starts with the settings and the known phases that
// the profile was recorded with. Adjust may change those settings.
func Replay(recorded trace.Context, adjust func(Settings) (Settings, error), send func(*event.Event)) (*Session, error) {
	settings, known := Defaults(), new(detector.Library)
	if recorded.Settings != nil {
		if err := json.Unmarshal(recorded.Settings, &settings); err != nil {
			return nil, fmt.Errorf("its detector's settings are damaged: %w", err)
		}
	}
	settings, err := adjust(settings)
	if err != nil {
		return nil, err
	}
	if recorded.Known != nil {
		if err := json.Unmarshal(recorded.Known, known); err != nil {
			return nil, fmt.Errorf("its known phases are damaged: %w", err)
		}
	}
	return New(settings, known, send), nil
}
