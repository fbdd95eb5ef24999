package collector

import (
	"fmt"
	"slices"
	"time"

	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/runtimes"
	"phased/internal/symbols/runtimes/cpython"
	"phased/internal/symbols/runtimes/hotspot"
	v8 "phased/internal/symbols/runtimes/v8"
)

var recognisers = []runtimes.Recogniser{
	// CPython
	cpython.Recognise,

	// HotSpot
	hotspot.Recognise,

	// V8
	v8.Recognise,
}

// recognise returns the first runtime in some libraries, or else why one could not be read.
func recognise(space *addrspace.Space, libraries []addrspace.Library) (_ runtimes.Runtime, problem error) {
	for _, library := range libraries {
		for _, recogniser := range recognisers {
			found, err := recogniser(space, library)
			if found != nil {
				return found, nil
			} else if err != nil {
				problem = err
			}
		}
	}
	return nil, problem
}

// A runtime that is just starting has not yet set all that is read of it, so one that cannot be read is tried again.
const (
	runtimeTries   = 5
	runtimeRetryIn = 200 * time.Millisecond
)

// findRuntime looks for a runtime in the files that have been opened since it last looked, or else in all.
func (p *process) findRuntime(all bool) {
	isRetry := p.retryRuntimeAt != 0 && monotonic() >= p.retryRuntimeAt
	if p.runtime != nil || !all && !isRetry && p.searchedFiles == p.space.FilesOpened() {
		return
	}
	found, err := recognise(p.space, p.space.Libraries(all))
	if p.searchedFiles, p.retryRuntimeAt = p.space.FilesOpened(), 0; found != nil {
		err = p.setRuntime(found)
	} else if err != nil && p.runtimeFailures < runtimeTries {
		p.runtimeFailures, p.retryRuntimeAt = p.runtimeFailures+1, monotonic()+runtimeRetryIn
	}
	if in := p.instance; err != nil && (all || p.retryRuntimeAt == 0) && !in.warnedOfRuntime && p.isRunning() {
		in.warnedOfRuntime = true
		in.collector.options.Warn(fmt.Errorf("%s: %w, so its frames are those of native code", in.spec.Name, err))
	}
}

// findRuntimes returns the runtimes of the processes that an instance starts with.
func (in *Instance) findRuntimes() (names []string) {
	searched := 0
	for _, p := range in.processes {
		if p.space == nil || p.awaitingExec || searched == checkedAtOnce {
			continue
		}
		searched++
		if p.findRuntime(true); p.runtime != nil {
			names = append(names, p.runtime.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
