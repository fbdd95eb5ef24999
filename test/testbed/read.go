package testbed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"phased/event"
)

// Events returns the events in the daemon's log.
func (d *Daemon) Events() ([]event.Event, error) {
	text, err := os.ReadFile(d.Log)
	if err != nil {
		return nil, err
	}
	return ParseEvents(text)
}

// ParseEvents parses lines of JSON.
func ParseEvents(text []byte) ([]event.Event, error) {
	var events []event.Event
	for line := range bytes.Lines(text) {
		var e event.Event
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	return events, nil
}

// FDInfo returns the number under a key, such as "map_id", for each of a process's descriptors that has
// one. The map is keyed by the rest of the descriptor's text, so two descriptors of one BPF object count once.
func FDInfo(pid int, key string) map[string]uint64 {
	numbers := map[string]uint64{}
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	for _, file := range files {
		text, _ := os.ReadFile(file) // the descriptor may have been closed
		_, rest, _ := strings.Cut(string(text), key+":")
		var number uint64
		if _, err := fmt.Sscan(rest, &number); err == nil {
			numbers[rest] = number
		}
	}
	return numbers
}
