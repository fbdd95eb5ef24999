#!/bin/sh
# A rule's command. It saves a report of the minute before a phase's start, and of the first seconds of the phase.
# Usage: save-report.sh STATE_DIR REPORTS_TO_KEEP
set -eu
umask 077
state=$1 keep=$2 reports=$1/reports

# The event is on standard input. Its time is used, since the rule may have waited for another.
at=$(date +%s -d "$(grep -o '"time":"[^"]*"' | head -n 1 | cut -d '"' -f 4)")
name=$(date -u +%Y%m%dT%H%M%SZ -d "@$at")-$(printf %s "$PHASE_TARGET" | tr -c 'A-Za-z0-9_.-' _)-phase-$PHASE_ID.html
mkdir -p "$reports"

# Rules run one at a time, so the work goes to the background.
(
	sleep 4     # until the history has those first seconds
	flock -w 60 9 # one report at a time; in a flood of new phases, some get none
	nice timeout 60 phased report --state-dir "$state" --target "$PHASE_TARGET" -p "$PHASE_PID" \
		--since "@$((at - 60))" --until "@$((at + 3))" -o "$reports/$name"
	# The names sort by time.
	printf '%s\n' "$reports"/*.html | head -n "-$keep" | while read -r old; do rm -f "$old"; done
) 9>"$reports/.lock" &
