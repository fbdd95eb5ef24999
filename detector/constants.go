package detector

// These are all the tuned constants that decide when a phase changes and which it is. docs/detector.md gives what the
// corpus loses without each.
const (
	// threshold is the evidence, in nats, that a change needs. If a phase's samples were independent, one
	// sum would reach it by chance at most once in e^threshold samples.
	threshold = 12.0
	// mostPerSample is the most evidence that one sample can give, since its features are not independent.
	mostPerSample = 3.0
	// smoothing is the count added to both sides of a ratio, so that what is rare proves little.
	smoothing = 1.0
	// dispersion is by how much the log of a call's odds may move while the work stays the same, because the
	// machine has made some code faster or slower. It guards only against finding something new.
	dispersion = 0.45
	// mostWithheld bounds the samples that a phase does not learn while they are suspect, as a share of those that
	// it has. A young phase that stopped learning would soon know less than the windows, and lose to them.
	mostWithheld = 0.25
	// A new phase is young until it has youngFor times its first samples. Until then it also ends if the latest samples
	// give unlikeYoung nats each against those. First samples that were half of the last phase give less.
	youngFor    = 12
	unlikeYoung = 0.6

	// fewestSamples is what a phase needs to be known by, so a lightly loaded program gets its phases later.
	fewestSamples = 8
	// windowRatio is how many times each window is longer than the one before.
	windowRatio = 4
	// patience is how long, in shortest phases, new behaviour may wait for its id.
	patience = 4.0
	// memory is how many samples a phase counts before it halves its counts, and so follows slow drift.
	memory = 8000
)

// An allowance is taken from each sample's evidence, so a lesser difference never adds up. Caches, predictors and
// load move time about while a program does the same work, and the finer the evidence the more they do.
const (
	callAllowance     = 0.04
	functionAllowance = 0.1
	// lineAllowance also serves the kernel's stacks. What a system call costs depends on the rest of the host, such
	// as whether the thread that it wakes has a CPU of its own.
	lineAllowance        = 0.35
	instructionAllowance = 1.2
)
