package main

import (
	"testing"
	"time"
)

func TestJudge(t *testing.T) {
	at := time.UnixMilli
	tasks := []interval{{"a", at(0), at(2000)}, {"b", at(2000), at(4000)}, {"a", at(4000), at(6000)}, {"b", at(6000), at(8000)}}
	// The second a gets a new id, and the last change is announced too late.
	phases := []interval{{"1", at(100), at(2100)}, {"2", at(2100), at(4300)}, {"3", at(4300), at(7500)}, {"2", at(7500), at(8000)}}
	want := score{found: 3, spurious: 1, f1: 0.75, rightTime: (1900 + 1900 + 500) / 8000.0, delay: 100 * time.Millisecond}
	if got := judge(tasks, phases); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
