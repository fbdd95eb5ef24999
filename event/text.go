package event

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// pathWidth is what a line of 132 columns has left after a short label.
const pathWidth = 64

// String returns the event as an aligned line for a terminal, in local time.
func (e Event) String() string {
	what, detail := string(e.Kind), ""
	switch e.Kind {
	case Attach:
		detail = e.describeAttach()
	case PhaseStart:
		what, detail = fmt.Sprintf("phase %d", e.Phase), e.describeStart()
	case PhaseEnd:
		what, detail = fmt.Sprintf("  end %d", e.Phase), e.describeEnd()
	case Gap:
		detail = e.describeGap()
	case Detach:
		detail = e.describeDetach()
	case Steady:
		detail = "warm since " + e.Since.Local().Format(time.TimeOnly)
	case Idle:
		detail = "since " + e.Since.Local().Format(time.TimeOnly)
		if len(e.Waits) > 0 {
			detail += ", waiting: " + WaitsText(e.Waits)
		}
	}
	return fmt.Sprintf("%s  %-15s  %-9s %s",
		e.Time.Local().Format("15:04:05.000"), Printable(e.Target), Printable(what), Printable(detail))
}

func (e Event) describeAttach() string {
	text := fmt.Sprintf("source %s via %s, detector %s", e.Source, e.Transport, e.Detector)
	if len(e.Runtimes) > 0 {
		text = strings.Join(e.Runtimes, ", ") + ", " + text
	}
	if e.PID != 0 {
		text = fmt.Sprintf("pid %d, %s", e.PID, text)
	}
	return text
}

func (e Event) describeStart() string {
	visit := "new"
	if e.Seen > 1 {
		visit = fmt.Sprintf("visit %d", e.Seen)
	}
	parts := []string{fmt.Sprintf("%-16s %s", e.Label, visit)}
	if len(e.Top) > 0 && len(e.Path) <= 1 {
		hottest := e.Top[0].Function
		if hottest == e.Label {
			hottest = "it"
		}
		parts = append(parts, fmt.Sprintf("%.0f%% in %s", 100*e.Top[0].Share, hottest))
	}
	// Most programs have threads that wait for work, which would only lengthen every line.
	if at := slices.IndexFunc(e.Waits, func(w Wait) bool { return w.Kind != "event" && w.Kind != "cpu" && w.Threads >= 0.5 }); at >= 0 {
		parts = append(parts, "waiting: "+e.Waits[at].String())
	}
	if e.Next != nil {
		parts = append(parts, fmt.Sprintf("next: %d in %s (%.0f%%)", e.Next.Phase, milliseconds(e.Next.InMS), 100*e.Next.Confidence))
	}
	text := strings.Join(parts, ", ")
	if len(e.Path) > 1 {
		return fmt.Sprintf("%-24s  %s", text, e.PathText(pathWidth))
	}
	return text
}

// ThreadsText lists threads with their shares. It names a thread's process if that has another name.
func ThreadsText(threads []Thread) string {
	parts := make([]string, len(threads))
	for i, t := range threads {
		if t.Process != t.Name && t.Process != "" {
			t.Name += " (" + t.Process + ")"
		}
		parts[i] = fmt.Sprintf("%s %.0f%%", t.Name, 100*t.Share)
	}
	return strings.Join(parts, ", ")
}

func (e Event) describeEnd() string {
	text := "after " + milliseconds(e.DurationMS).String()
	if e.Resources != nil {
		text += ", " + e.Resources.String()
	}
	return text
}

func (r *Resources) String() string {
	text := fmt.Sprintf("%.2f cores", r.Cores)
	if r.KernelShare != nil {
		text += fmt.Sprintf(", %.0f%% kernel", 100**r.KernelShare)
	}
	if r.FaultsPerS != nil {
		text += fmt.Sprintf(", %.0f faults/s", *r.FaultsPerS)
	}
	if r.SwitchesPerS != nil {
		text += fmt.Sprintf(", %.0f switches/s", *r.SwitchesPerS)
	}
	if r.IPC > 0 {
		text += fmt.Sprintf(", IPC %.2f", r.IPC)
	}
	return text
}

func (e Event) describeGap() string {
	text := e.Reason
	if e.Lost > 0 {
		text = fmt.Sprintf("%d lost: %s", e.Lost, text)
	}
	if !e.Since.IsZero() {
		text += ", since " + e.Since.Local().Format(time.TimeOnly)
	}
	return text
}

func (e Event) describeDetach() string {
	text := fmt.Sprintf("%s: %d samples, %d words (%d with no direction)", e.Reason, e.Samples, e.Words, e.SiteWords)
	if e.Overhead > 0 {
		text += fmt.Sprintf(", cost %.2f%% of a core", e.Overhead)
	}
	return text
}

func milliseconds(ms int64) time.Duration {
	d := time.Duration(ms) * time.Millisecond
	if d > time.Second {
		return d.Round(100 * time.Millisecond)
	}
	return d
}

var unquote = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// Printable makes text from a target safe for a terminal, by escaping unprintable runes and bad UTF-8.
func Printable(s string) string {
	quoted := strconv.Quote(s)
	return unquote.Replace(quoted[1 : len(quoted)-1])
}
