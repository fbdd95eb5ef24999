package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"phased/collector"
	"phased/internal/proc"
	"phased/internal/session"
	"phased/word/profile"
)

// choice adds a flag that takes one of a few words, and completes them.
func choice[T ~string](cmd *cobra.Command, value *T, name, usage string, allowed ...T) {
	words := session.OneOf(value, allowed...)
	cmd.Flags().Var(words, name, usage)
	complete(cmd, name, words.Words()...)
}

func complete(cmd *cobra.Command, flag string, words ...string) {
	// Registering fails only for a flag that does not exist.
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// refuseBlank refuses a flag with an empty value, such as an unset shell variable gives. Ignoring
// the flag would match more than the user meant.
func refuseBlank(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flags().Lookup(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return misusef("--%s is empty: give it a value, or leave it out", name)
		}
	}
	return nil
}

func warnOfFlag(name string, err error) {
	if err != nil {
		warn(fmt.Errorf("--%s: %w", name, err))
	}
}

// percentFlag is a percentage that also keeps the text that was typed, for warnings.
type percentFlag struct {
	session.Percent
	typed string
}

func (f *percentFlag) Set(text string) error {
	f.typed = text
	return f.Percent.Set(text)
}

// detectorFlags choose the detector.
type detectorFlags struct {
	cmd   *cobra.Command
	given session.Settings
}

func (f *detectorFlags) register(cmd *cobra.Command) {
	f.cmd, f.given = cmd, session.Defaults()
	s, flags := &f.given, cmd.Flags()
	choice(cmd, &s.Detector, "detector", "auto needs no tuning; paper is the published chunk comparison", session.Auto, session.Paper)
	flags.DurationVar(&s.MinPhase, "min-phase", s.MinPhase, "behaviour shorter than this is not a phase, from 50ms to 1h; unset, it lengthens while changes come thick and fast")
	flags.IntVar(&s.Paper.ChunkSize, "chunk-size", s.Paper.ChunkSize, "paper: the words in a chunk")
	flags.Var(&s.Paper.Model, "model", "paper: weighted or unweighted")
	flags.Var(&s.Paper.Threshold, "threshold", "paper: the similarity that makes a phase, from 0 to 1, or mean")
	complete(cmd, "model", "weighted", "unweighted")
	complete(cmd, "threshold", "mean")
}

// over returns base, changed by the flags that the user gave.
func (f *detectorFlags) over(base session.Settings) (session.Settings, error) {
	changed := f.cmd.Flags().Changed
	paperFlag := ""
	for name, take := range map[string]func(){
		"chunk-size": func() { base.Paper.ChunkSize = f.given.Paper.ChunkSize },
		"model":      func() { base.Paper.Model = f.given.Paper.Model },
		"threshold":  func() { base.Paper.Threshold = f.given.Paper.Threshold },
	} {
		if changed(name) {
			take()
			paperFlag = max(paperFlag, name)
		}
	}
	if changed("detector") {
		base.Detector = f.given.Detector
	}
	if changed("min-phase") {
		base.MinPhase, base.Chosen = f.given.MinPhase, true
	}
	switch err := base.Validate(); {
	case err != nil:
		return base, misuse{err}
	case paperFlag != "" && base.Detector != session.Paper:
		return base, misusef("--%s is a setting of the paper's detector: add --detector paper", paperFlag)
	case changed("min-phase") && base.Detector == session.Paper:
		return base, misusef("the paper's detector has no --min-phase: set --chunk-size, or use --detector auto")
	}
	return base, nil
}

// samplingFlags say how to sample a live target.
type samplingFlags struct {
	source   profile.Source
	overhead percentFlag
	rate     float64
	duration time.Duration
	thread   string
}

func (f *samplingFlags) register(cmd *cobra.Command) {
	f.source, f.overhead.Percent = profile.Auto, session.DefaultOverhead
	flags := cmd.Flags()
	choice(cmd, &f.source, "source", "where branches come from", profile.Auto, profile.LBR, profile.Lookahead, profile.Site)
	flags.Var(&f.overhead, "overhead", "the mean cost to allow, as a share of one core")
	flags.Float64Var(&f.rate, "rate", 0, "take this many samples a second of CPU time, whatever it costs")
	flags.DurationVar(&f.duration, "duration", 0, "stop sampling after this long, such as 30s")
	flags.StringVar(&f.thread, "thread", "", "sample only the threads whose names match this `glob`")
}

func (f *samplingFlags) spec(cmd *cobra.Command) (collector.Spec, error) {
	spec := collector.Spec{Thread: f.thread, Budget: f.overhead.Cores(), Rate: f.rate}
	if err := session.CheckRate(f.rate); err != nil {
		return spec, misusef("--rate: %w", err)
	}
	if err := proc.CheckPattern(f.thread); err != nil {
		return spec, misusef("--thread: %w", err)
	}
	if f.rate != 0 && cmd.Flags().Changed("overhead") {
		return spec, misusef("--rate fixes the rate and --overhead steers it: give one of them")
	}
	if f.rate == 0 && cmd.Flags().Changed("rate") {
		warnOfFlag("rate", session.ErrZeroRate)
	}
	warnOfFlag("overhead", session.SuspectPercent(f.overhead.typed))
	warnOfFlag("thread", session.SuspectThread(f.thread))
	return spec, cmp.Or(refuseBlank(cmd, "thread"), checkDuration(cmd, f.duration))
}

func checkDuration(cmd *cobra.Command, duration time.Duration) error {
	if duration < 0 {
		return misusef("--duration is negative: give a time such as 30s")
	}
	if duration == 0 && cmd.Flags().Changed("duration") {
		warnOfFlag("duration", errors.New("0 sets no limit: leave it out, or give a time such as 30s"))
	}
	return nil
}

func (f *detectorFlags) adjustments() session.Adjustments {
	given := slices.ContainsFunc([]string{"detector", "min-phase", "chunk-size", "model", "threshold"}, f.cmd.Flags().Changed)
	return session.Adjustments{Given: given, Apply: f.over}
}
