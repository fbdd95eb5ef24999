package doctor

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"phased/collector"
	"phased/word/profile"
)

// A trial is a sink that asks for a high rate, and keeps what sampling a process has shown.
type trial struct {
	profile.Discard
	samples             int
	runtimes            []string
	warnings            []error
	interrupt, programs time.Duration // what a sample costs in each
}

func (t *trial) Begin(h profile.Header) { t.runtimes = h.Runtimes }

func (t *trial) Sample(*profile.Sample) { t.samples++ }

func (t *trial) warn(err error) { t.warnings = append(t.warnings, err) }

func (*trial) Pace() profile.Pace {
	return profile.Pace{Rate: 2000, Latency: 20 * time.Millisecond, Effort: 1, Limit: 1}
}

// sample samples a process until there are enough samples, or for two seconds. The sink is the trial, or embeds it.
func (t *trial) sample(pid int, sink collector.PacedSink, enough int) (err error) {
	c, err := collector.New(collector.Options{Warn: t.warn})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	instance, err := c.Attach(collector.Spec{PIDs: []int{pid}, Budget: 1, Rate: 2000, Paths: true}, sink)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	err = c.Run(ctx, func() bool { return t.samples < enough })
	t.interrupt, t.programs = instance.SampleCost()
	return err
}

// sampleCommand is like sample, for a command that it starts and kills.
func (t *trial) sampleCommand(command *exec.Cmd, sink collector.PacedSink, enough int) error {
	command.SysProcAttr = &unix.SysProcAttr{Pdeathsig: unix.SIGKILL}
	if err := command.Start(); err != nil {
		return fmt.Errorf("%w: %w", errNoProgram, err)
	}
	defer func() { _, _ = command.Process.Kill(), command.Wait() }()
	return t.sample(command.Process.Pid, sink, enough)
}

var errNoProgram = errors.New("not measured, for want of a program to sample")
