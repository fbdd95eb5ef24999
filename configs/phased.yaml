# The configuration of `phased daemon`. Check it with `phased daemon --check`, and have it taken
# on with `systemctl reload phased`. The values in comments are the defaults, or examples.

# Where clients such as `phased watch` and `phased top` connect. Only its owner may, unless a
# group is named.
#socket: /run/phased/phased.sock
#socket_group: adm

# Known phases are kept here, so that their ids outlive restarts.
#state_dir: /var/lib/phased

# Keep each target's latest samples and events in state_dir, up to this size for all together, for
# `phased explain --target NAME --since -1h`. Off unless set.
#history: 500MB

# Events go to standard output, and so to the journal, unless a file is named.
#log: /var/log/phased/events.jsonl

# Prometheus metrics at /metrics, and a health check at /healthz. Off unless set.
#metrics: 127.0.0.1:9477

# What all targets together may cost, as a share of one core.
#overhead: 5%

# Where branches come from: auto, lbr, lookahead or site.
#source: auto

# Log the commands of rules, and do not run them.
#dry_run: false

targets:
#  - name: cache
#    # Any of unit, cgroup, name, exe and pid; all that are given must hold. Any user can give a
#    # process any name, so prefer unit or cgroup where rules act on the target.
#    match: {unit: redis-server}
#    min_phase: 1s     # shorter behaviour is not a phase; 75ms by default, and longer costs less
#    overhead: 1%
#
#  - name: compaction
#    match: {exe: /usr/bin/mydb, thread: "compact*"}

rules:
#  - target: cache
#    when: {function: "rdbSave*"}   # at any depth of the stack; or thread, waiting, label, phase, idle, new or steady
#    hold: 2s                       # the phase must last this long first
#    run: [tuned-adm, profile, throughput-performance]
#    undo: [tuned-adm, profile, latency-performance]
#    timeout: 30s
