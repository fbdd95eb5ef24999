#!/bin/sh
# Adds up the time that the daemon's targets spend in each phase, longest first. The arguments go to
# `phased watch`, as in: time-by-phase.sh --duration 1m --target cache
phased watch --event phase_end "$@" | jq --slurp --raw-output '
	map(select(.event == "phase_end"))
	| group_by([.target, .phase])
	| map({target: .[0].target, name: .[-1].label, visits: length, seconds: (map(.duration_ms) | add / 1000)})
	| sort_by(-.seconds)[]
	| [.target, .seconds, .visits, .name]
	| @tsv'
