package exact

import (
	"context"
	"maps"
	"slices"
	"syscall"
	"time"

	"phased/internal/isa"
	"phased/internal/proc/launch"
	"phased/internal/profile/encode"
	"phased/internal/symbols/addrspace"
	"phased/word"
	"phased/word/profile"
)

// A recorder gathers each thread's branches into samples.
type recorder struct {
	sink     profile.Sink
	encoder  *encode.Encoder
	progress func(words int64)
	batches  map[int]*batch // by thread
	sample   profile.Sample
	samples  uint64
	words    int64
}

type batch struct {
	code     *addrspace.Space
	branches []isa.Branch
	words    int
}

// maxTransfers ends a sample that has many transfers of control but few words.
const maxTransfers = 16 * profile.ExhaustiveSample

// Record runs [Follow] and writes the branches to a sink. Stepping distorts time, so the profile's clock counts
// words.
func Record(ctx context.Context, command *launch.Command, name string, sink profile.Sink, progress func(words int64)) (syscall.WaitStatus, error) {
	methods := new(word.Table)
	r := &recorder{sink: sink, encoder: encode.New(methods, true), progress: progress, batches: map[int]*batch{}}
	end, err := Follow(ctx, command, func() error {
		sink.Begin(profile.Header{Epoch: time.Now().Round(0), Target: name, PID: command.Pid, Source: profile.Exact, Transport: "ptrace", Methods: methods})
		return command.Start()
	}, methods, r)
	if err != nil {
		return 0, err
	}
	sink.End(profile.Summary{Time: r.now(), Reason: end.Reason, Samples: r.samples})
	return end.Status, nil
}

func (r *recorder) now() time.Duration {
	return (time.Duration(r.words) * profile.ExhaustiveWord).Truncate(profile.Resolution)
}

func (r *recorder) Branch(tid int, code *addrspace.Space, b isa.Branch) {
	latest := r.batches[tid]
	if latest == nil {
		latest = &batch{code: code}
		r.batches[tid] = latest
	}
	if latest.branches = append(latest.branches, b); b.Kind.IsWord() {
		latest.words++
	}
	if latest.words == profile.ExhaustiveSample || len(latest.branches) == maxTransfers {
		r.flush(latest)
	}
}

func (r *recorder) Remapping(code *addrspace.Space) {
	for _, tid := range slices.Sorted(maps.Keys(r.batches)) {
		if r.batches[tid].code == code {
			r.flush(r.batches[tid])
			delete(r.batches, tid)
		}
	}
}

// flush sends a batch to the sink as one sample, unless it has no words, and empties the batch.
func (r *recorder) flush(latest *batch) {
	if latest.words > 0 {
		s := &r.sample
		s.Time, s.Period = r.now(), time.Duration(latest.words)*profile.ExhaustiveWord
		r.encoder.Encode(s, latest.code, false, latest.branches[0].From, latest.branches)
		r.sink.Sample(s)
		r.samples++
		r.words += int64(latest.words)
		r.progress(r.words)
	}
	latest.branches, latest.words = latest.branches[:0], 0
}
