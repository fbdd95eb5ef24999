package history

import (
	"time"

	"phased/internal/profile/trace"
	"phased/word/profile"
)

// A joiner makes one profile of several that follow each other and share a table of methods. It puts their times
// on the first one's clock, since the machine may have slept or restarted in between.
type joiner struct {
	open trace.Opener

	sink         profile.Sink // nil until the first is opened
	epoch        time.Time
	shift, now   time.Duration
	cpu, cpuBase time.Duration
	summary      profile.Summary
}

// next is the [trace.Opener] for each profile.
func (j *joiner) next(recorded trace.Context) (_ profile.Sink, err error) {
	if j.sink == nil {
		j.sink, err = j.open(recorded)
	}
	return j, err
}

// close ends the joined profile, if there is one.
func (j *joiner) close() {
	if j.sink != nil {
		j.sink.End(j.summary)
	}
}

func (j *joiner) setEpoch(epoch time.Time) { j.shift = epoch.Sub(j.epoch).Round(profile.Resolution) }

func (j *joiner) time(at time.Duration) time.Duration {
	j.now = max(j.now, at+j.shift)
	return j.now
}

func (j *joiner) Begin(h profile.Header) {
	if j.epoch.IsZero() {
		j.epoch, j.now = h.Epoch, h.Time
		j.sink.Begin(h)
		return
	}
	j.setEpoch(h.Epoch)
	// A look stands for the time since the previous one. This empty one stands for the time that was not sampled.
	if before := j.now; j.time(h.Time)-before > time.Second {
		j.sink.Waits(&profile.Waits{Time: j.now})
	}
}

func (j *joiner) Event(text []byte) { profile.SendEvent(j.sink, text) }

func (j *joiner) Sample(s *profile.Sample) {
	s.Time = j.time(s.Time)
	j.sink.Sample(s)
}

func (j *joiner) Waits(look *profile.Waits) {
	look.Time = j.time(look.Time)
	j.sink.Waits(look)
}

func (j *joiner) Usage(u profile.Usage) {
	j.setEpoch(u.Epoch)
	j.cpuBase = max(j.cpuBase, j.cpu-u.CPU) // each run counts from zero
	j.cpu = j.cpuBase + u.CPU
	j.sink.Usage(profile.Usage{Time: j.time(u.Time), Epoch: j.epoch, CPU: j.cpu, Detail: u.Detail})
}

func (j *joiner) Gap(g profile.Gap) {
	g.Time = j.time(g.Time)
	j.sink.Gap(g)
}

func (j *joiner) End(s profile.Summary) {
	s.Time, s.Samples = j.time(s.Time), j.summary.Samples+s.Samples
	j.summary = s
}
