package ui

import (
	"errors"
	"strings"

	"phased/event"
)

var errNamelessJIT = errors.New("[jit] is generated code with no name: for names, have the runtime write a perf map, " +
	"as .NET does with DOTNET_PerfMapEnabled=1; `phased doctor -p PID` says more")

// A Hinter says how to get names for generated code, the first time that the hottest function lacks one. The
// zero value says nothing.
type Hinter struct{ Say func(error) }

// See takes the next event.
func (h *Hinter) See(e *event.Event) {
	if h.Say != nil && len(e.Top) > 0 && strings.HasPrefix(e.Top[0].Function, "[jit]+") {
		h.Say(errNamelessJIT)
		h.Say = nil
	}
}
