package doctor

import (
	"errors"
	"fmt"
	"math/bits"
	"os/exec"
	"strings"
	"time"

	"phased/word"
	"phased/word/profile"
)

// pattern has each run of three bits once, so a few outcomes show whether any is wrong or missing.
const pattern uint8 = 0b00010111

// RunKnownBranches runs a loop for ever, whose one conditional branch follows the pattern.
func RunKnownBranches() {
	for state := pattern; ; state = bits.RotateLeft8(state, 1) {
		if state&0x80 != 0 {
			one()
		} else {
			zero()
		}
	}
}

//go:noinline
func one() {}

//go:noinline
func zero() {}

// A branchTrial is a trial of the known branches.
type branchTrial struct {
	trial
	source       profile.Source
	methods      *word.Table
	sampled, cpu time.Duration

	compared, wrong, calls int
	example                string             // of a wrong path
	sites                  map[word.Word]byte // the call that follows each outcome of the branch
}

func (t *branchTrial) Begin(h profile.Header) { t.source, t.methods = h.Source, h.Methods }

func (t *branchTrial) Usage(u profile.Usage) { t.cpu = u.CPU }

func (t *branchTrial) Sample(s *profile.Sample) {
	t.samples, t.sampled = t.samples+1, t.sampled+s.Period
	calls, isConsistent := t.follow(s.Path)
	if len(calls) < 2 {
		return
	}
	t.compared, t.calls = t.compared+1, t.calls+len(calls)
	if !isConsistent || !strings.Contains(strings.Repeat(fmt.Sprintf("%08b", pattern), len(calls)/8+2), calls) {
		t.wrong, t.example = t.wrong+1, fmt.Sprintf("calls %s on the path %x", calls, s.Path)
	}
}

// follow returns the loop's calls on a path as bits, and whether one outcome of the branch, always the same, led to each.
// It stops at any other code, such as a signal's handler.
func (t *branchTrial) follow(path []profile.Step) (_ string, isConsistent bool) {
	var calls []byte
	var outcomes []word.Word
	isConsistent = true
	for _, step := range path {
		_, callee, isOwn := strings.Cut(t.methods.Method(step.To.Method()).Function, "/doctor.")
		if !isOwn {
			break
		}
		switch step.Kind {
		case word.Conditional:
			outcomes = append(outcomes, step.From)
		case word.Call:
			bit := map[string]byte{"zero": '0', "one": '1'}[callee]
			if len(outcomes) == 1 && t.sites[outcomes[0]] == 0 {
				t.sites[outcomes[0]] = bit
			}
			isConsistent = isConsistent && (len(outcomes) == 1 && t.sites[outcomes[0]] == bit || len(outcomes)+len(calls) == 0)
			calls, outcomes = append(calls, bit), nil
		}
	}
	return string(calls), isConsistent
}

// verdict fails if over one path in fifty is wrong. Hardware records have a few gaps, as at a context switch.
func (t *branchTrial) verdict() (string, error) {
	found := fmt.Sprintf("%s: %d of %d samples have a path, of %.1f outcomes; %d are wrong", t.source, t.compared, t.samples,
		float64(t.calls)/float64(max(1, t.compared)), t.wrong)
	if t.wrong > 0 {
		found += ", such as " + t.example
	}
	if t.compared <= t.samples/2 || t.wrong > t.compared/50 {
		return "", errors.New(found)
	}
	return found, nil
}

// CheckBranches samples a command that calls [RunKnownBranches], and adds what a bug report needs.
func (r *Report) CheckBranches(version string, command *exec.Cmd) {
	r.add(Check{Name: "version", Status: OK, Detail: version})
	r.add(Check{Name: "cpu", Status: OK, Detail: describeCPU()})
	if !r.Works || r.Source == string(profile.Site) {
		r.attempt("branches", errors.New("no source gives their directions here"), Failed, "")
		return
	}
	const samples = 4000
	t := &branchTrial{sites: map[word.Word]byte{}}
	if err := t.sampleCommand(command, t, samples); err != nil {
		r.attempt("branches", err, Failed, "")
		return
	}
	found, err := t.verdict()
	r.attempt("branches", err, Failed, found)

	found, err = fmt.Sprintf("the samples stand for %.2f s of %.2f s of CPU time", t.sampled.Seconds(), t.cpu.Seconds()), nil
	if t.sampled < t.cpu*2/3 || t.sampled > t.cpu*3/2 {
		err = errors.New(found)
	}
	r.attempt("clock", err, Note, found)
}
