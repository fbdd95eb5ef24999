// Package doctor says what this machine allows phased to do, and how to get the rest. It finds out
// by starting real collectors, so it cannot disagree with them.
package doctor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"phased/collector"
	"phased/event"
)

// The verdicts of a check.
const (
	OK     = "ok"
	Note   = "note"   // phased works, but could do better
	Absent = "absent" // a feature is missing, and there is nothing to fix
	Failed = "failed"
)

// A Report is the result of all checks.
type Report struct {
	Works     bool    `json:"works"`
	Source    string  `json:"source,omitempty"` // the source that auto picks
	Transport string  `json:"transport,omitempty"`
	SampleUS  float64 `json:"sample_us,omitempty"`
	Checks    []Check `json:"checks"`
}

// A Check is one finding.
type Check struct {
	Name    string `json:"name"`
	Status  string `json:"status"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix,omitempty"`
	Command string `json:"command,omitempty"` // a shell command that makes the fix
}

// Examine checks the machine, and a process too unless pid is 0.
func Examine(pid int) *Report {
	r := &Report{Works: true}
	r.checkSystem()
	r.checkSources()
	if r.Works {
		r.checkCost()
	}
	if pid != 0 {
		r.checkTarget(pid)
	}
	return r
}

func (r *Report) add(c Check) {
	r.Works = r.Works && c.Status != Failed
	r.Checks = append(r.Checks, c)
}

// attempt adds the result of trying something. If that failed, the check has the given status.
func (r *Report) attempt(name string, err error, status, success string) {
	c := Check{Name: name, Status: OK, Detail: success}
	var problem collector.Problem
	switch {
	case errors.As(err, &problem) && status == Absent:
		c.Status, c.Detail = status, problem.Cause
	case errors.As(err, &problem):
		c = Check{name, status, problem.Cause, problem.Fix, problem.Command}
		if problem.Capabilities && os.Geteuid() != 0 {
			c.Command = "sudo " + quote(self())
			for _, arg := range os.Args[1:] {
				c.Command += " " + quote(arg)
			}
		}
	case err != nil:
		c.Status, c.Detail = status, err.Error()
	}
	r.add(c)
}

func self() string {
	path, err := os.Executable()
	if err != nil {
		return "phased"
	}
	return path
}

// quote makes text one word of a shell command, even if a target chose the text.
func quote(word string) string {
	if word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-=") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Print writes the report for a terminal.
func (r *Report) Print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, c := range r.Checks {
		fmt.Fprintf(table, "%s\t%s\t%s\n", c.Status, c.Name, event.Printable(c.Detail))
		if c.Fix != "" {
			fmt.Fprintf(table, "\t\tfix: %s\n", event.Printable(c.Fix))
		}
		if c.Command != "" {
			fmt.Fprintf(table, "\t\t$ %s\n", event.Printable(c.Command))
		}
	}
	if r.Works {
		fmt.Fprintf(table, "\nphased works here, with the source %s via %s.\n", r.Source, r.Transport)
	}
	return table.Flush()
}
