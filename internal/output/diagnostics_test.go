package output

import (
	"bufio"
	"io"
	"strings"
	"testing"
)

func TestStalledReaderOfDiagnosticsIsToldWhatItLost(t *testing.T) {
	reader, writer := io.Pipe()
	d := &Diagnostics{out: writer}
	d.Print("first")
	if _, err := reader.Read(make([]byte, 1)); err != nil { // the write is under way, and stalls here
		t.Fatal(err)
	}
	for range maxUnwritten/8 + 2 {
		d.Print("warning")
	}
	kept := 0
	lines := bufio.NewScanner(reader)
	for lines.Scan() && !strings.Contains(lines.Text(), "dropped") {
		kept += strings.Count(lines.Text(), "warning")
	}
	if kept != maxUnwritten/8 || !strings.Contains(lines.Text(), " 16 bytes") {
		t.Errorf("got %d lines, then %q", kept, lines.Text())
	}
}
