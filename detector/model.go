package detector

import "math"

// A kind is one sort of evidence. Each is tested by itself, so that noise in one cannot hide a change in another.
type kind uint8

const (
	calls        kind = iota // which thread runs, and which function each function calls
	waits                    // the same, of the threads that wait
	functions                // which function the machine is in
	lines                    // which 64 bytes of it
	instructions             // which 8 bytes of those
	directions               // which way each branch goes
	kinds
)

// A feature is an outcome in a context, such as a callee and its caller. Both are indexes of a model's counts.
type feature struct{ context, outcome uint16 }

// A model counts the features of some samples. It gives an outcome the chance of its count over its context's.
type model []float32

func (m model) at(index uint16) float32 {
	if int(index) < len(m) {
		return m[index]
	}
	return 0
}

func (m *model) count(index uint16, weight float32) {
	if int(index) >= len(*m) {
		*m = append(*m, make(model, int(index)+1-len(*m))...)
	}
	(*m)[index] = max(0, (*m)[index]+weight)
}

// add counts points in, or with a negative weight out again.
func (m *model) add(points []point, weight float32) {
	for i := range points {
		p := &points[i]
		for _, features := range [...][]feature{p.stack.features(), p.machine[:p.count]} {
			for _, f := range features {
				m.count(f.context, weight)
				m.count(f.outcome, weight)
			}
		}
	}
}

// odds returns the log of [model.ratio], within the bounds for one sample.
func (m model) odds(other model, features []feature, self float32) float64 {
	return boundedLog(m.ratio(other, features, self, 0))
}

var leastRatio = math.Exp(-mostPerSample - 0.01)

// boundedLog takes the logarithm, which is slow, only where it must.
func boundedLog(ratio float64) float64 {
	switch {
	case ratio == 1:
		return 0
	case ratio < leastRatio:
		return -mostPerSample
	}
	return min(max(math.Log(ratio), -mostPerSample), mostPerSample)
}

// ratio returns how much likelier some features are in m than in another model. A context that either
// has never seen is no evidence. Self is 1 if m counts these very features, which must not vouch for it.
// Drift is by how much the log of an outcome's odds may differ for no reason.
func (m model) ratio(other model, features []feature, self, drift float32) float64 {
	ratio := 1.0
	for _, f := range features {
		here, there := m.at(f.context)-self, other.at(f.context)
		seen, seenThere := m.at(f.outcome)-self, other.at(f.outcome)
		if here < 1 || there < 1 || seen >= here && seenThere >= there { // most calls are certain in both
			continue
		}
		p, q := min(1, max(0, seen)/here), min(1, seenThere/there)
		// Most outcomes differ only by chance, and together would drown the few that have changed.
		pooled := (p*here + q*there) / (here + there)
		variance := pooled * (1 - pooled)
		noise := variance * (1/here + 1/there + drift*drift*variance)
		if apart := (p - q) * (p - q); apart > noise {
			floor, doubt := float32(smoothing)/min(here, there), (p-q)*noise/apart
			ratio *= float64((p - doubt*there/(here+there) + floor) / (q + doubt*here/(here+there) + floor))
		}
	}
	return ratio
}

// Features are hashed from names into buckets, so that they outlive method numbers and addresses, and a model's size
// is bounded. Saved phases hold bucket numbers, so these never change.
const (
	smallRange = 1024 // the buckets of functions, of lines and of branches

	functionBuckets    = 0
	stackBucket        = smallRange     // counts the running stacks
	lookBucket         = smallRange + 1 // counts the waiting ones
	rootBucket         = smallRange + 2 // counts those that are whole
	waitRootBucket     = smallRange + 3
	functionTotal      = smallRange + 4
	lineTotal          = smallRange + 5 // from here to callBuckets, the buckets depend on the build
	instructionTotal   = smallRange + 6
	instructionBuckets = smallRange + 8
	lineBuckets        = 2 * smallRange
	branchBuckets      = 3 * smallRange
	untakenBuckets     = 4 * smallRange
	takenBuckets       = 5 * smallRange
	callBuckets        = 6 * smallRange
	buckets            = callBuckets + 1<<15
)

// An index numbers the buckets in the order of their first use, which keeps a small program's models small.
type index struct {
	numbers []uint16 // by bucket, plus one
	buckets []uint16 // by number
}

func (x *index) of(bucket uint16) uint16 {
	if x.numbers == nil {
		x.numbers = make([]uint16, buckets)
	}
	if x.numbers[bucket] == 0 {
		x.buckets = append(x.buckets, bucket)
		x.numbers[bucket] = uint16(len(x.buckets))
	}
	return x.numbers[bucket] - 1
}

func (x *index) feature(context, outcome uint16) feature {
	return feature{x.of(context), x.of(outcome)}
}
