package collector

import (
	"errors"
	"testing"

	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/runtimes"
	"phased/word/profile"
)

func TestRuntimeThatIsStartingIsTriedAgain(t *testing.T) {
	defer func(known []runtimes.Recogniser) { recognisers = known }(recognisers)
	recognisers = []runtimes.Recogniser{func(*addrspace.Space, addrspace.Library) (runtimes.Runtime, error) {
		return nil, errors.New("it is starting")
	}}
	c, pid, warnings := open(t, profile.Site), busy(t), 0
	c.options.Warn = func(error) { warnings++ }
	_, err := c.Attach(Spec{PIDs: []int{pid}, Rate: 500}, new(tally))
	check(t, err)
	p := c.processes[pid]
	runUntil(t, c, "the last try", func() bool { return p.runtimeFailures == runtimeTries && p.retryRuntimeAt == 0 })
	if warnings != 1 {
		t.Errorf("there were %d warnings", warnings)
	}
}
