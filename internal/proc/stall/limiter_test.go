package stall

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestCallThatHangsIsLeftBehind(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		var l Limiter
		release, discarded := make(chan int), make(chan int)
		if _, err := Call(&l, func() int { return <-release }, func(n int) { discarded <- n }); !errors.Is(err, ErrStalled) {
			t.Fatalf("got %v", err)
		}
		time.Sleep(time.Hour)
		if _, err := Call(&l, func() int { panic("a second call was made") }, nil); !errors.Is(err, ErrStalled) {
			t.Fatalf("got %v", err)
		}
		if release <- 7; <-discarded != 7 {
			t.Error("the late result was not discarded")
		}
		synctest.Wait()
		if n, err := Call(&l, func() int { return 8 }, nil); n != 8 || err != nil {
			t.Errorf("afterwards got %d, %v", n, err)
		}
	})
}

func TestSlowCallsTakeABoundedShare(t *testing.T) {
	for _, each := range []time.Duration{3 * time.Millisecond, 45 * time.Millisecond, 900 * time.Millisecond, 2 * time.Second} {
		inBubble(t, func(t *testing.T) {
			var l Limiter
			var waited time.Duration
			began := time.Now()
			for ; time.Since(began) < time.Minute; time.Sleep(time.Millisecond) {
				before := time.Now()
				_, _ = Call(&l, func() bool { time.Sleep(each); return true }, func(bool) {})
				waited += time.Since(before)
			}
			if waited < maxWait || waited > time.Minute/4 {
				t.Errorf("calls of %v took %v of a minute", each, waited)
			}
			time.Sleep(each)
		})
	}
}

func TestFileIsReadWholeUntilItIsSpoiled(t *testing.T) {
	path, want := filepath.Join(t.TempDir(), "file"), bytes.Repeat([]byte("0123456"), 30_000)
	if err := os.WriteFile(path, want, 0o600); err != nil {
		t.Fatal(err)
	}
	inBubble(t, func(t *testing.T) {
		var l Limiter
		file, err := l.Open(func() (*os.File, error) { return os.Open(path) })
		if err != nil {
			t.Fatal(err)
		}
		got := make([]byte, len(want))
		if n, _ := file.ReadAt(got, 3); !bytes.Equal(got[:n], want[3:]) || file.Incomplete() {
			t.Errorf("read %d bytes, or the wrong ones", n)
		}
		_, _ = Call(&l, func() bool { time.Sleep(2 * maxWait); return true }, func(bool) {})
		_, _ = file.ReadAt(got, 0)
		time.Sleep(time.Minute)
		if !file.Incomplete() {
			t.Error("it is not spoiled")
		}
		file.Close()
	})
}

func BenchmarkCall(b *testing.B) {
	var l Limiter
	for b.Loop() {
		_, _ = Call(&l, os.Getppid, nil)
	}
}

// inBubble runs a test on a fake clock. No worker may enter the bubble or outlive it.
func inBubble(t *testing.T, test func(*testing.T)) {
	takeWorker().abandon()
	synctest.Test(t, func(t *testing.T) {
		test(t)
		takeWorker().abandon()
	})
}
