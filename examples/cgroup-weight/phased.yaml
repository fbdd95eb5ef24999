# Have Redis give way to its neighbours while it compares long strings. systemd owns the cgroup,
# so the weight is set through it.
# Under the packaged unit, install configs/polkit/phased-set-property.rules in /etc/polkit-1/rules.d.
targets:
  - name: cache
    match: {unit: redis-server}

rules:
  - target: cache
    when: {function: lcsCommand}
    run: [systemctl, set-property, --runtime, redis-server.service, CPUWeight=20]
    undo: [systemctl, set-property, --runtime, redis-server.service, CPUWeight=100]
