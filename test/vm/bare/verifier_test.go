//go:build vm

package bare

import (
	"runtime"
	"testing"

	"phased/bpf"
	"phased/collector"
	"phased/internal/symbols/kernel"
	"phased/word/profile"
)

func TestVerifierAcceptsEveryProgram(t *testing.T) {
	for _, branchRecords := range []bool{false, true} {
		sampler, err := bpf.LoadSampler(branchRecords)
		check(t, err)
		check(t, sampler.LoadPython())
		_, err = sampler.LoadSchedulerHook(kernel.ReadFile("/proc/kallsyms").SchedulerTimer())
		check(t, err)
		check(t, sampler.Close())
	}
	source := profile.Lookahead
	if runtime.GOARCH != "amd64" {
		source = profile.Site
	}
	c, err := collector.New(collector.Options{Source: source})
	check(t, err)
	check(t, c.WithoutBPF())
	check(t, c.Close())
}
