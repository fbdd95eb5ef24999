// Package rules runs commands while phases hold, and undoes them afterwards.
package rules

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"phased/detector"
	"phased/event"
	"phased/internal/proc"
)

// DefaultTimeout is how long a command may run, unless its rule says otherwise.
const DefaultTimeout = 30 * time.Second

// A Rule runs a command once a phase has held, and another when it is over.
type Rule struct {
	Target  string // empty for all
	When    Condition
	Hold    time.Duration
	Run     []string
	Undo    []string
	Timeout time.Duration
}

// A Condition is met by a phase that satisfies all its fields. The zero value is met by every phase.
type Condition struct {
	Function string // a glob on the label, or on functions that are on a tenth of the stacks or more
	Thread   string // a glob on threads that have a tenth of the CPU time or more
	Label    string // a glob
	Waiting  string // a kind of wait that half a thread or more is in
	Phase    int
	Idle     bool // match idleness instead of a phase
	New      bool // the phase has never been seen before, and the instance is steady
	Steady   bool
}

// lastsWhileSteady reports whether the rule asks nothing of the phase, so that changes of phase leave it in force.
func (r *Rule) lastsWhileSteady() bool { return r.When == Condition{Steady: true} }

// appliesTo takes a phase_start or an idle event, and the instance's steady event if it has had one.
func (r *Rule) appliesTo(e, steady *event.Event, stacks detector.Stacks) bool {
	const hot = 0.1
	when, isFunction := r.When, glob(r.When.Function)
	isHot := func(f event.Function) bool { return f.Share >= hot && isFunction(f.Function) }
	isWhole := glob(when.Thread)
	isThread := func(name string) bool {
		return isWhole(name) || proc.TooLong(when.Thread) && proc.MatchName(when.Thread, name)
	}
	return (r.Target == "" || r.Target == e.Target) && when.Idle == (e.Kind == event.Idle) &&
		(!when.Steady || steady != nil) &&
		(!when.New || steady != nil && e.Seen == 1 && !e.Time.Before(steady.Time.Time)) &&
		(when.Phase == 0 || when.Phase == e.Phase) &&
		(when.Waiting == "" || threadsWaiting(e.Waits, when.Waiting) >= waitingAbove) &&
		(when.Label == "" || glob(when.Label)(e.Label)) &&
		(when.Thread == "" || stacks.ThreadShare(isThread) >= hot) &&
		(when.Function == "" || isFunction(e.Label) || slices.ContainsFunc(e.Top, isHot) || stacks.FunctionShare(isFunction) >= hot)
}

// glob treats only * and ? as special, because function names contain slashes and brackets. A name also
// matches without the suffix that distinguishes it from other functions of the same name.
func glob(pattern string) func(string) bool {
	return regexp.MustCompile("(?s)^" + wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?"))) + qualifierSuffix + "$").MatchString
}

var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

// qualifierSuffix matches an overload's parameters, and a note such as " [cold]" or " [a.c]".
const qualifierSuffix = `(\(([^:]|[^)]::)*\)( const| volatile| &&?)*)?( \[.*\])?`
