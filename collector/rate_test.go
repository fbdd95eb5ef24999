package collector

import (
	"math"
	"testing"
	"time"

	"phased/bpf"
	"phased/word/profile"
)

// model returns an instance with the given load, on a machine where an interrupt costs 10 µs.
func model(cpus int, cores, switchesPerS float64) *Instance {
	c := &Collector{cpus: make([]int, cpus), sampler: new(bpf.Sampler), mostThreadClocks: 30_000, costs: costs{interrupt: 10 * time.Microsecond}}
	c.scheduler = schedulerClock{period: 4 * time.Millisecond, hook: new(bpf.SchedulerHook)}
	in := &Instance{collector: c, cpus: c.cpus, spec: Spec{Budget: 0.01}, bpfState: new(bpf.Instance)}
	c.instances = []*Instance{in}
	in.account.start(0, c.costs)
	in.account.updated, in.meter.cores, in.meter.switchesPerS = 1, cores, switchesPerS
	return in
}

var greedy = profile.Pace{Rate: 1e6, Effort: 1, Limit: 1}

func TestChoiceOfClocks(t *testing.T) {
	with := func(in *Instance, change func(*Instance)) *Instance {
		change(in)
		return in
	}
	threads := func(n int) func(*Instance) { return func(in *Instance) { in.meter.threads = n } }
	for name, test := range map[string]struct {
		instance *Instance
		want     clockKind
	}{
		"one calm thread":               {model(2, 1, 10), perThread},
		"a chatty server":               {model(2, 0.5, 20_000), perCPU},
		"a few switches, big host":      {model(64, 1, 1000), perThread},
		"short-lived threads":           {with(model(2, 1, 0), func(in *Instance) { in.account.newThreadsPerS = 500 }), perCPU},
		"many threads":                  {with(model(64, 1, 300), threads(2000)), perThread},
		"many chatty threads":           {with(model(64, 1, 50_000), threads(2000)), withScheduler},
		"a chatty server fills a host":  {model(64, 60, 500_000), perCPU},
		"more threads than descriptors": {with(model(64, 1, 0), threads(50_000)), withScheduler},
		"on an isolated CPU":            {with(model(64, 1, 50_000), func(in *Instance) { in.collector.isolated = []int{0} }), perCPU},
		"a host with many timers":       {with(model(64, 1, 50_000), func(in *Instance) { in.collector.scheduler.cost = 0.02 }), perCPU},
		"at a fixed rate":               {with(model(64, 1, 50_000), func(in *Instance) { in.spec.Rate = 100 }), perCPU},
		"lbr among chatty neighbours":   {with(model(2, 1, 1000), func(in *Instance) { in.collector.hostSwitches.perS = 100_000 }), perThread},
		"lbr on a chatty server":        {with(model(2, 1, 20_000), func(in *Instance) { in.collector.hostSwitches.perS = 20_000 }), withScheduler},
	} {
		if got := test.instance.chooseClocks(time.Minute, greedy); got != test.want {
			t.Errorf("%s: got kind %d", name, got)
		}
	}
}

func TestSamplesDoNotFallAsTheHostGrows(t *testing.T) {
	for _, threads := range []int{10, 200, 2000} {
		for _, cpus := range []int{2, 16, 64, 256} {
			rate := func(switchesPerS float64, allowed int) float64 {
				in := model(cpus, 1, switchesPerS)
				in.meter.threads, in.cpus = threads, in.cpus[:allowed]
				return 1 / in.periodFor(in.chooseClocks(time.Hour, greedy), greedy).Seconds()
			}
			calm, chatty, confined := rate(300, cpus), rate(20_000, cpus), rate(20_000, 2)
			t.Logf("%4d threads, %3d CPUs: %3.0f samples a second, %3.0f if chatty, %3.0f if also confined to two CPUs", threads, cpus, calm, chatty, confined)
			if calm < 400 || chatty < 250 || confined < 300 {
				t.Error("too few")
			}
		}
	}
}

func TestManyCoresGetNoMoreSamples(t *testing.T) {
	if one, many := model(64, 1, 0).periodFor(perThread, greedy), model(64, 32, 0).periodFor(perThread, greedy); (many - 32*one).Abs() > time.Microsecond {
		t.Errorf("the periods are %v and %v", one, many)
	}
}

// meanCost updates an instance's account for three minutes at a pace, and returns the mean cost of the dearest
// minute. For the first the target is quiet, so that credit is saved.
func meanCost(in *Instance, kind clockKind, pace profile.Pace) float64 {
	const round = 50 * time.Millisecond
	in.kind = kind
	var spent []time.Duration
	var dearest time.Duration
	due, busy := 0.0, pace
	for now := round; now <= 3*time.Minute; now += round {
		if pace = busy; now < time.Minute {
			pace.Effort = 0.3
		}
		in.period = in.periodFor(kind, pace)
		due, in.account.own = due+in.meter.cores*float64(round)/float64(in.period), 60*time.Microsecond
		in.account.interrupts, due = int(due), math.Mod(due, 1)
		in.updateAccount(now, pace)
		spent = append(spent, in.account.spent)
		dearest = max(dearest, in.account.spent-spent[max(0, len(spent)-1-int(time.Minute/round))])
	}
	return float64(dearest) / float64(time.Minute)
}

func TestMeanCostKeepsToItsLimit(t *testing.T) {
	for _, kind := range []clockKind{perThread, perCPU} {
		for _, pace := range []profile.Pace{greedy, {Rate: 1e6, Effort: 3.5, Limit: 1}, {Rate: 1e6, Effort: 3.5, Limit: 2}} {
			if cost := meanCost(model(8, 2, 500), kind, pace); cost > 0.01*pace.Limit || cost < 0.007*pace.Limit {
				t.Errorf("kind %d at %+v costs %.4f", kind, pace, cost)
			}
		}
	}
}

func TestInstancesShareTheOverallBudget(t *testing.T) {
	first := model(2, 1, 0)
	c := first.collector
	c.options.Budget = 0.02
	for i := range 10 {
		c.instances = append(c.instances, &Instance{collector: c, spec: first.spec, idle: i >= 3})
	}
	if got := first.budget(); math.Abs(got-0.005) > 1e-9 {
		t.Errorf("one of four busy targets gets %v", got)
	}
}

func TestOneBadCalibrationIsOutvoted(t *testing.T) {
	var c costs
	for i, step := range []struct{ reading, want time.Duration }{{70, 70}, {12, 12}, {13, 13}, {2, 12}, {90, 13}, {30, 13}, {31, 30}} {
		if c.addReading(step.reading); c.interrupt != step.want {
			t.Errorf("after reading %d an interrupt costs %d, not %d", i, c.interrupt, step.want)
		}
	}
}

func TestSparseSamplesAreReadInBatches(t *testing.T) {
	a, pace := account{credit: 1, spacing: 20 * time.Millisecond}, profile.Pace{Latency: 50 * time.Millisecond, Effort: 1, Limit: 1}
	if got := a.latency(pace, 0.01); got != samplesPerWake*a.spacing {
		t.Errorf("a busy target is read after %v", got)
	}
	pace.Idle = true
	if got := a.latency(pace, 0.01); got != pace.Latency {
		t.Errorf("a target that is waking is read after %v", got)
	}
}

func TestBusyInstancesPayForTheRounds(t *testing.T) {
	busy := model(2, 1, 0)
	c := busy.collector
	for range 200 {
		c.instances = append(c.instances, &Instance{idle: true})
	}
	busy.newSamples, c.costs.own = 10, ownTime()-time.Second
	if c.chargeOwnTime(); busy.account.own < 900*time.Millisecond {
		t.Errorf("it is charged %v of a second", busy.account.own)
	}
}
