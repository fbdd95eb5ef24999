package collector

import "time"

// NextRound returns the longest that [Collector.Run] will now wait before it reads samples again.
func (c *Collector) NextRound() time.Duration { return c.nextDue() - monotonic() }
