package detector

// Windows of 4, 8, 16, 32 and 64 blocks are set against the rest of the visit. A large change shows
// in a short window, and a subtle one later, in a long one.
//
// A program that spreads its time over hundreds of functions needs more samples for the same verdict.
// So a visit's windows reach further, to 512 blocks, for as long as the longest is noisier than fineEnough.
const (
	scales         = 8
	shortestWindow = blocksPerMinPhase / 2
	usualReach     = 64
	furthestReach  = shortestWindow << (scales - 1)
	fineEnough     = 0.03
)

// scan returns the window that differs most surely from the rest of the visit, if any does enough to
// be worth a closer look.
func (a *Auto) scan() (suspect []point, in difference) {
	v, best := a.visit, 0.0
	var seen excesses
	for scale := range scales {
		seen[scale] = untried
		blocks := shortestWindow << scale
		if blocks > v.reach || blocks+shortestWindow > len(a.recent.starts) || v.blocks%a.stride(scale) != 0 {
			continue
		}
		window := a.recent.last(blocks)
		c := a.against(window)
		d := c.difference(sure)
		seen[scale] = float32(max(0, d.atLeast(1)))
		length := max(1, float64(blocks)/blocksPerMinPhase)
		if d.atLeast(suspicious) > v.phase.variance.threshold(length, a.marginScale*toKnown)/2 && d.effect/d.noise > best {
			suspect, in, best, a.lead = window, d, d.effect/d.noise, scale
		}
		if blocks >= usualReach {
			v.fitReach(blocks, c.functions().noise)
		}
	}
	v.unproven = append(v.unproven, seen)
	return suspect, in
}

// stride returns how many blocks pass between tries of a window. A long one changes slowly.
func (a *Auto) stride(scale int) int {
	switch blocks := shortestWindow << scale; {
	case blocks > usualReach:
		return blocks / 8
	case a.now >= a.suspected:
		return blocks / 2
	case scale == a.lead:
		return 1
	}
	return 2
}

// fitReach takes the noise in one of the long windows.
func (v *visit) fitReach(blocks int, noise float64) {
	if noise <= fineEnough {
		v.reach = blocks
	} else {
		v.reach = max(v.reach, min(2*blocks, furthestReach))
	}
}
