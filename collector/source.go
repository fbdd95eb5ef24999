package collector

import (
	"errors"
	"fmt"

	"phased/bpf"
	"phased/internal/profile"
)

// chooseSource loads what the wanted source needs. For auto it takes the best that loads.
func (c *Collector) chooseSource() error {
	wanted := c.options.Source
	var noBPF error
	c.sampler, noBPF = bpf.LoadSampler()
	c.source = profile.Site
	if wanted == profile.Site {
		return nil
	}
	if wanted == profile.LBR {
		return errors.New("this build has no lbr source: use --source auto")
	}

	err := explainBPF(noBPF)
	if err == nil {
		c.translator, err = newTranslator(c.sampler)
	}
	switch {
	case err == nil:
		c.source = profile.Lookahead
	case wanted == profile.Lookahead:
		return fmt.Errorf("cannot look ahead: %w, or use --source site", err)
	}
	return nil
}
