package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"phased/daemon"
	"phased/internal/printable"
)

// oneLine folds the lines of joined errors, and of cobra's suggestions.
func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

func warn(err error) {
	each := daemon.Faults{err}
	errors.As(err, &each)
	for _, err := range each {
		fmt.Fprintln(os.Stderr, "phased:", printable.Text(oneLine(err)))
	}
}
