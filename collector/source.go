package collector

import (
	"fmt"

	"phased/bpf"
	"phased/word/profile"
)

// chooseSource loads what the wanted source needs. For auto it takes the first that works.
func (c *Collector) chooseSource() error {
	wanted := c.options.Source
	wants := func(source profile.Source) bool { return wanted == source || wanted == profile.Auto || wanted == "" }
	c.source, c.pulses = profile.Site, timerPulse
	if wants(profile.LBR) {
		pulses, err := probeBranches()
		if err == nil {
			c.source, c.pulses = profile.LBR, pulses
		} else if wanted == profile.LBR {
			return Problem{Cause: "no lbr: " + err.Error(), Fix: "use --source auto"}
		}
	}
	var err error
	c.sampler, err = bpf.LoadSampler(c.source == profile.LBR)
	c.noBPF = explainBPF(err)
	if c.source == profile.LBR || !wants(profile.Lookahead) {
		return nil
	}
	if err == nil {
		c.translator, err = newTranslator(c.sampler)
	}
	if err == nil {
		c.source = profile.Lookahead
	} else if wanted == profile.Lookahead {
		return fmt.Errorf("cannot look ahead: %w, or use --source site", explainBPF(err))
	}
	return nil
}

// Source returns the source that was chosen.
func (c *Collector) Source() profile.Source { return c.source }

// WithoutBPF returns why the transport is the perf ring, or nil if it is BPF.
func (c *Collector) WithoutBPF() error { return c.noBPF }
