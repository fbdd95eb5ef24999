# Favour throughput while Redis compares long strings, and latency the rest of the time.
# Under the packaged unit, install configs/polkit/phased-tuned.rules in /etc/polkit-1/rules.d.
targets:
  - name: cache
    match: {unit: redis-server}

rules:
  - target: cache
    when: {function: lcsCommand}
    hold: 1s # a switch of profile is slow, and not worth it for a short phase
    run: [tuned-adm, profile, throughput-performance]
    undo: [tuned-adm, profile, latency-performance]
