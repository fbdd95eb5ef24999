package collector

import (
	"cmp"
	"time"
)

// A drift corrects the periods of hardware clocks. Those count cycles or taken branches, whose rate moves with the CPU's
// frequency and with the code. So a period is only nominal, and what it stands for is found from the instance's CPU time.
type drift struct {
	ratio float64 // of CPU time to nominal time; 0 until it has been measured

	isCounting   bool // no sample has been lost since cpu was read
	samples      int
	sampled, cpu time.Duration // the nominal time of those samples, and the total CPU time before them
}

// nominal returns the period to set for a wanted CPU time.
func (d *drift) nominal(period time.Duration) time.Duration {
	return time.Duration(float64(period) / cmp.Or(d.ratio, 1))
}

// weigh counts a sample, and returns the CPU time that its nominal period stands for.
func (d *drift) weigh(period time.Duration) time.Duration {
	d.samples, d.sampled = d.samples+1, d.sampled+period
	return time.Duration(float64(period) * cmp.Or(d.ratio, 1))
}

// followDrift measures the drift again, once there has been enough CPU time.
func (in *Instance) followDrift() {
	const (
		enoughTime = 300 * time.Millisecond // /proc counts in steps of 10 ms
		enough     = 30                     // samples
		mostDrift  = 30.0
	)
	d, cpu := &in.drift, in.meter.detail.User
	if in.collector.sampler != nil { // otherwise the clocks count only in user space
		cpu += in.meter.detail.Kernel
	}
	if in.kind == withScheduler || !d.isCounting {
		*d = drift{ratio: d.ratio, cpu: cpu, isCounting: true}
	} else if d.samples >= enough && cpu-d.cpu >= enoughTime {
		*d = drift{ratio: min(max(float64(cpu-d.cpu)/float64(d.sampled), 1/mostDrift), mostDrift), cpu: cpu, isCounting: true}
	}
}
