package detector

// A signature tallies the features of some samples.
type signature struct {
	samples   float32
	inKernel  float32                  // of the samples; these count only among the frames
	stacks    float32                  // the samples whose stacks count
	frames    [functionBuckets]float32 // the stacks that have a function, at any depth
	functions [functionBuckets]float32
	ahead     [functionBuckets]float32
	lines     [lineBuckets]float32
	reached   [siteBuckets]float32 // samples that passed the site
	taken     [siteBuckets]float32

	// instructions are counted by their offsets into a line. Older saved phases have none.
	instructions [lineBytes]float32
}

// add counts points in, or with a weight of -1 out again.
func (s *signature) add(points []point, weight float32) {
	s.samples += weight * float32(len(points))
	for i := range points {
		p := &points[i]
		if p.whole {
			s.stacks += weight
			for _, bucket := range p.stack.buckets {
				s.frames[bucket%functionBuckets] += weight
			}
		}
		if p.function == nil {
			s.inKernel += weight
			continue
		}
		s.functions[p.function.bucket%functionBuckets] += weight
		s.ahead[p.ahead%functionBuckets] += weight
		s.lines[p.line%lineBuckets] += weight
		s.instructions[p.inLine%lineBytes] += weight
		for _, o := range p.sites[:p.count] {
			s.reached[o.site%siteBuckets] += weight
			s.taken[o.site%siteBuckets] += weight * o.share()
		}
	}
}

// blend adds another signature, scaled.
func (s *signature) blend(other *signature, weight float32) {
	s.samples += weight * other.samples
	s.inKernel += weight * other.inKernel
	s.stacks += weight * other.stacks
	from := other.columns()
	for i, column := range s.columns() {
		for j, count := range from[i] {
			column[j] += weight * count
		}
	}
}

func (s *signature) columns() [7][]float32 {
	return [7][]float32{s.functions[:], s.ahead[:], s.lines[:], s.reached[:], s.taken[:], s.instructions[:], s.frames[:]}
}
