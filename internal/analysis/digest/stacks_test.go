package digest

import (
	"slices"
	"testing"

	"phased/word"
	"phased/word/profile"
)

func TestNewStacksAreCutShortPastTheLimit(t *testing.T) {
	stacks := newStacks(new(word.Table))
	depthOf := func(number uint16) int {
		return len(stacks.FramesOf(stacks.stackOf(&profile.Sample{Frames: slices.Repeat([]uint16{number}, 100), StackEnd: profile.Whole})))
	}
	stacks.listed = maxListed - 1
	if got, want := []int{depthOf(1), depthOf(2), depthOf(1)}, []int{100, keptFrames + 1, 100}; !slices.Equal(got, want) {
		t.Errorf("got depths of %v, want %v", got, want)
	}
}
