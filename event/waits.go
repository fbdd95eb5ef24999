package event

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Wait is a place where threads wait.
type Wait struct {
	Kind     string  `json:"kind"`     // lock, event, disk, network, sleep, child, other or cpu
	Function string  `json:"function"` // the innermost of the program's own; empty if it is not known
	Threads  float64 `json:"threads"`  // their mean number
}

// MaxWaits is how many places an event lists.
const MaxWaits = 3

// ChiefWaits returns at most so many of the places, with their threads rounded. Those with the most threads come
// first, except that an idle pool must not hide a contended lock.
func ChiefWaits(all []Wait, most int) (chief []Wait) {
	const fewest, contended = 0.05, 0.5 // threads
	for _, w := range all {
		if w.Threads = math.Round(100*w.Threads) / 100; w.Threads >= fewest {
			chief = append(chief, w)
		}
	}
	weight := func(w Wait) float64 {
		if w.Kind == "lock" && w.Threads >= contended {
			return w.Threads
		}
		return -1 / w.Threads
	}
	slices.SortFunc(chief, func(a, b Wait) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Function, b.Function))
	})
	return chief[:min(len(chief), most)]
}

func (w Wait) String() string {
	text := fmt.Sprintf("%g on %s", math.Round(10*w.Threads)/10, w.Kind)
	if w.Function != "" {
		text += " in " + w.Function
	}
	return text
}

// WaitsText lists places, each after the number of threads that wait there.
func WaitsText(waits []Wait) string {
	parts := make([]string, len(waits))
	for i, w := range waits {
		parts[i] = w.String()
	}
	return strings.Join(parts, ", ")
}
