package collector

import (
	"testing"

	"golang.org/x/sys/unix"

	"phased/internal/proc"
	"phased/word"
	"phased/word/profile"
)

// A machine that has the C library's debugging symbols cannot show these on a real process.
func TestKindsOfWaitsInStrippedGlibc(t *testing.T) {
	const wait, waitBitset = 0x80, 0x189
	methods := word.NewTable()
	inLibc := func(name string) uint16 { return methods.Number(word.Method{Function: name, Object: "libc.so.6"}) }
	nameless, own := inLibc("libc.so.6+0x85e30"), methods.Number(word.Method{Function: "work", Object: "app"})
	for name, c := range map[string]struct {
		operation, expected uint64
		frames              []uint16
		want                profile.WaitKind
	}{
		"mutex":       {wait, 2, []uint16{nameless, own}, profile.OnLock},
		"semaphore":   {waitBitset, 0, []uint16{nameless, nameless, own}, profile.OnLock},
		"join":        {waitBitset, 812, []uint16{nameless, nameless, own}, profile.OnOther},
		"condition":   {waitBitset, 0, []uint16{nameless, inLibc("pthread_cond_wait"), own}, profile.OnEvent},
		"cut short":   {waitBitset, 0, []uint16{nameless}, profile.OnEvent},
		"futex alone": {waitBitset, 0, []uint16{inLibc("syscall"), own}, profile.OnEvent},
	} {
		call := proc.Syscall{Number: unix.SYS_FUTEX, Args: [6]uint64{1: c.operation, 2: c.expected}}
		if got := refineKind(onFutex, call, c.frames, methods); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
