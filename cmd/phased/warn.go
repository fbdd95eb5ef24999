package main

import (
	"errors"
	"strings"

	"phased/daemon"
	"phased/event"
	"phased/internal/output"
)

// oneLine folds the lines of joined errors, and of cobra's suggestions.
func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

func warn(err error) {
	each := daemon.Faults{err}
	errors.As(err, &each)
	for _, err := range each {
		output.Stderr().Print("phased: " + event.Printable(oneLine(err)))
	}
}
