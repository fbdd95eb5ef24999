package history

import "time"

// The detector needs hundreds of samples a second to decide quickly. What it decided is in the events, and far fewer
// samples say what ran. These rates, a second, hold a day of a busy server to about 100 MB.
const (
	keptSamples = 50
	keptLooks   = 5
)

// A thinner chooses the samples and looks to keep. A nil one keeps all.
type thinner struct {
	second  time.Duration // when the present second began
	seen    int           // samples in it
	stride  int           // one in so many is kept
	skipped int
	looked  time.Duration
}

// weigh returns how many samples the one at this time stands for, or 0 if it is left out. The choice does not depend
// on the gaps between samples, which would favour the code that runs after a pause.
func (t *thinner) weigh(at time.Duration) int {
	if t == nil {
		return 1
	}
	if elapsed := at - t.second; elapsed >= time.Second {
		t.second, t.seen, t.stride = at, 0, 1+int(float64(t.seen)/elapsed.Seconds()/keptSamples)
	}
	t.seen++
	if t.skipped++; t.skipped < t.stride {
		return 0
	}
	weight := t.skipped
	t.skipped = 0
	return weight
}

func (t *thinner) keepsLook(at time.Duration) bool {
	if t == nil {
		return true
	}
	if at-t.looked < time.Second/keptLooks {
		return false
	}
	t.looked = at
	return true
}
