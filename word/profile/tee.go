package profile

// Tee gives one profile to several sinks.
type Tee []Sink

// Begin calls Begin on each sink.
func (t Tee) Begin(h Header) {
	for _, sink := range t {
		sink.Begin(h)
	}
}

// Sample calls Sample on each sink.
func (t Tee) Sample(s *Sample) {
	for _, sink := range t {
		sink.Sample(s)
	}
}

// Waits calls Waits on each sink.
func (t Tee) Waits(w *Waits) {
	for _, sink := range t {
		sink.Waits(w)
	}
}

// Usage calls Usage on each sink.
func (t Tee) Usage(u Usage) {
	for _, sink := range t {
		sink.Usage(u)
	}
}

// Gap calls Gap on each sink.
func (t Tee) Gap(g Gap) {
	for _, sink := range t {
		sink.Gap(g)
	}
}

// End calls End on each sink.
func (t Tee) End(s Summary) {
	for _, sink := range t {
		sink.End(s)
	}
}

// Discard is a sink that does nothing. A sink that needs only some of the methods can embed it.
type Discard struct{}

// Begin does nothing.
func (Discard) Begin(Header) {}

// Sample does nothing.
func (Discard) Sample(*Sample) {}

// Waits does nothing.
func (Discard) Waits(*Waits) {}

// Usage does nothing.
func (Discard) Usage(Usage) {}

// Gap does nothing.
func (Discard) Gap(Gap) {}

// End does nothing.
func (Discard) End(Summary) {}
