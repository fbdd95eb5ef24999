package analysis

import "phased/internal/analysis/digest"

// StacksAndWaits makes the second pass, and counts only what a comparison of two profiles needs.
func (a *Analysis) StacksAndWaits() (*digest.Digest, error) {
	d := digest.New(a.Timeline, digest.WithStacks|digest.WithWaits)
	return d, a.play(d)
}
