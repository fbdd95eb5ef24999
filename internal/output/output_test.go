package output

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"phased/event"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSlowClientGetsAGapAndSlowsNobody(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	socket, err := Listen(path, nil)
	check(t, err)
	defer socket.Close(time.Time{})
	socket.Send(&event.Event{Common: event.Common{Kind: event.Attach}})
	var clients [2]*json.Decoder
	var e event.Event
	for i := range clients {
		conn, err := net.Dial("unix", path)
		check(t, err)
		defer conn.Close()
		check(t, conn.(*net.UnixConn).CloseWrite()) // as nc does
		clients[i] = json.NewDecoder(conn)
		check(t, clients[i].Decode(&e))
	}
	const sent = 3 * backlog
	for phase := 1; phase <= sent; phase++ {
		socket.Send(&event.Event{Common: event.Common{Kind: event.PhaseStart, Phase: phase}})
		if check(t, clients[0].Decode(&e)); e.Phase != phase {
			t.Fatalf("the quick client got %v for %d", e, phase)
		}
	}
	var got, lost uint64
	for e.Phase = 0; e.Phase != sent; {
		e = event.Event{}
		check(t, clients[1].Decode(&e))
		if lost += e.Lost; e.Kind != event.Gap {
			got++
		}
	}
	if lost == 0 || got+lost != sent {
		t.Errorf("the slow client got %d, and was told of %d lost", got, lost)
	}
}

func TestSocketInUseIsKeptAndAStaleOneReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	first, err := Listen(path, nil)
	check(t, err)
	if _, err := Listen(path, nil); err == nil {
		t.Error("a live socket was replaced")
	}
	first.listener.SetUnlinkOnClose(false)
	first.Close(time.Time{})
	second, err := Listen(path, nil)
	check(t, err)
	second.Close(time.Time{})
}

func TestTornLineDoesNotSpoilTheNext(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	check(t, os.WriteFile(path, []byte("whole\ntor"), 0o600))
	log, err := OpenLog(path)
	check(t, err)
	_, err = log.Write([]byte("next\n"))
	check(t, err)
	check(t, log.Close())
	if text, _ := os.ReadFile(path); string(text) != "whole\ntor\nnext\n" {
		t.Errorf("the log is %q", text)
	}
}
