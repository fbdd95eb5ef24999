package trace

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	"phased/word"
	"phased/word/profile"
)

type lookKeeper struct {
	profile.Discard
	looks []profile.Waits
}

func (k *lookKeeper) Waits(look *profile.Waits) { k.looks = append(k.looks, *look) }

func TestLooksAreKept(t *testing.T) {
	methods, fail := word.NewTable(), func(err error) { t.Error(err) }
	frames := []uint16{methods.Number(word.Method{Function: "read"}), methods.Number(word.Method{Function: "main"})}
	want := []profile.Waits{{Time: time.Second, Running: 2}, {Time: 3 * time.Second}}
	for i, kind := range profile.WaitKinds {
		want[1].Waiting = append(want[1].Waiting, profile.Wait{Kind: kind, Threads: 1 << i, Frames: frames[i%2:], StackEnd: profile.Whole, Thread: profile.Thread{Name: "a"}})
	}
	var file bytes.Buffer
	w := NewWriter(&file, Context{}, fail)
	w.Begin(profile.Header{Methods: methods})
	w.Waits(&want[0])
	w.Usage(profile.Usage{Time: 2 * time.Second})
	w.Waits(&want[1])
	w.End(profile.Summary{Time: 4 * time.Second})
	var got lookKeeper
	if err := Read(&file, func(Context) (profile.Sink, error) { return &got, nil }, fail); err != nil || !reflect.DeepEqual(got.looks, want) {
		t.Errorf("got %v, %v, want %v", got.looks, err, want)
	}
}
