package main

import (
	"slices"
	"time"
)

// An interval is a time in which one task ran, or one phase was announced.
type interval struct {
	name       string
	start, end time.Time
}

type score struct {
	found, spurious int
	f1, rightTime   float64
	delay           time.Duration
}

// inTime is how soon a change must be announced to count as found.
const inTime = time.Second

func judge(tasks, phases []interval) score {
	var delays []time.Duration
	shared := make([]map[string]time.Duration, 0, len(tasks)) // for each distinct task, by phase
	index := map[string]int{}
	for _, task := range tasks {
		first := slices.IndexFunc(phases, func(c interval) bool { return !c.start.Before(task.start) })
		if first >= 0 && phases[first].start.Sub(task.start) < inTime {
			delays = append(delays, phases[first].start.Sub(task.start))
		}
		if _, ok := index[task.name]; !ok {
			index[task.name], shared = len(shared), append(shared, map[string]time.Duration{})
		}
		for _, c := range phases {
			if both := min(task.end.Sub(c.start), c.end.Sub(task.start), task.end.Sub(task.start), c.end.Sub(c.start)); both > 0 {
				shared[index[task.name]][c.name] += both
			}
		}
	}
	s := score{found: len(delays), spurious: len(phases) - len(delays), delay: inTime}
	s.f1 = 2 * float64(s.found) / float64(len(tasks)+len(phases))
	s.rightTime = float64(bestPairing(shared, nil)) / float64(tasks[len(tasks)-1].end.Sub(tasks[0].start))
	if slices.Sort(delays); len(delays) > 0 {
		s.delay = delays[len(delays)/2]
	}
	return s
}

// bestPairing returns the most time that is named rightly when each task has a phase of its own.
func bestPairing(shared []map[string]time.Duration, taken []string) time.Duration {
	if len(shared) == 0 {
		return 0
	}
	best := bestPairing(shared[1:], taken)
	for phase, both := range shared[0] {
		if !slices.Contains(taken, phase) {
			best = max(best, both+bestPairing(shared[1:], append(taken, phase)))
		}
	}
	return best
}
