package main

import (
	"errors"
	"fmt"

	"phased/event"
	"phased/test/testbed"
)

// checkLog checks that each attach has its detach, and each phase_start its phase_end.
func checkLog(daemon *testbed.Daemon) error {
	events, err := daemon.Events()
	if err != nil {
		return err
	}
	phases := map[int]int{} // of the attached pids; 0 between phases
	counts, highest := map[event.Kind]int{}, map[string]int{}
	for _, e := range events {
		phase, attached := phases[e.PID]
		inOrder := attached && phase == 0
		switch e.Kind {
		case event.Attach:
			inOrder, phases[e.PID] = !attached, 0
		case event.PhaseStart:
			phases[e.PID], highest[e.Target] = e.Phase, max(highest[e.Target], e.Phase)
		case event.PhaseEnd:
			inOrder, phases[e.PID] = phase == e.Phase, 0
		case event.Detach:
			delete(phases, e.PID)
		case event.Steady:
			inOrder = attached
		case event.Gap:
			inOrder = true
		}
		if counts[e.Kind]++; !inOrder {
			return fmt.Errorf("this event is out of order: %+v", e.Common)
		}
	}
	fmt.Printf("events: %v\nhighest phase ids: %v\n", counts, highest)
	if len(phases) > 0 {
		return fmt.Errorf("%d targets were never detached", len(phases))
	}
	if counts[event.Attach] > int(launches.Load()) {
		return errors.New("a child was taken for a target of its own")
	}
	return nil
}
