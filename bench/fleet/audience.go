package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"

	"phased/event"
)

// An audience is the clients of a socket. They parse nothing until the end, to leave the CPU free.
type audience struct {
	reading sync.WaitGroup
	heard   [][]byte
}

func connect(socket string, clients int) (*audience, error) {
	a := &audience{heard: make([][]byte, clients)}
	for i := range clients {
		conn, err := net.Dial("unix", socket)
		if err != nil {
			return nil, err
		}
		a.reading.Go(func() {
			defer conn.Close()
			a.heard[i], _ = io.ReadAll(conn) // a failure shows as missing events
		})
	}
	return a, nil
}

// report compares what each client has heard with the end of the log, from the first phase on.
func (a *audience) report(log string) error {
	a.reading.Wait()
	logged, err := readLog(log)
	if err != nil {
		return err
	}
	complete := 0
	for _, text := range a.heard {
		heard, err := parse(text)
		if err != nil {
			return err
		}
		if count(heard, event.Gap) == 0 && slices.EqualFunc(fromFirstPhase(heard), fromFirstPhase(logged), same) {
			complete++
		}
	}
	fmt.Printf("%d of %d clients got all %d events: %d phases began, and there were %d gaps\n",
		complete, len(a.heard), len(fromFirstPhase(logged)), count(logged, event.PhaseStart), count(logged, event.Gap))
	if complete < len(a.heard) {
		return fmt.Errorf("%d clients lost events", len(a.heard)-complete)
	}
	return nil
}

func allIdle(log string, targets int) error {
	logged, err := readLog(log)
	if idle := count(logged, event.Idle); err == nil && idle < targets {
		err = fmt.Errorf("only %d of %d targets are idle", idle, targets)
	}
	return err
}

func readLog(path string) ([]event.Event, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(text)
}

func parse(text []byte) ([]event.Event, error) {
	var events []event.Event
	for line := range bytes.Lines(text) {
		var e event.Event
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	return events, nil
}

// fromFirstPhase drops the events from before the targets were given work, which a client hears
// only as a summary.
func fromFirstPhase(events []event.Event) []event.Event {
	for len(events) > 0 && (events[0].Replayed || events[0].Kind == event.Attach || events[0].Kind == event.Idle) {
		events = events[1:]
	}
	return events
}

func same(a, b event.Event) bool {
	a.Seq = b.Seq
	return a.Common == b.Common
}

func count(events []event.Event, kind event.Kind) (n int) {
	for _, e := range events {
		if e.Kind == kind {
			n++
		}
	}
	return n
}
