package main

import (
	"errors"
	"strings"

	"phased/event"
)

var errNamelessJIT = errors.New("[jit] is generated code with no name: for names, have the runtime write a perf map, " +
	"as with `node --perf-basic-prof` or `jcmd PID Compiler.perfmap`")

// A hinter says how to get names for generated code, the first time that a label lacks one. The
// zero value says nothing.
type hinter struct{ say func(error) }

func (h *hinter) see(e *event.Event) {
	if h.say != nil && strings.HasPrefix(e.Label, "[jit]+") {
		h.say(errNamelessJIT)
		h.say = nil
	}
}
