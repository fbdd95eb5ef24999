# Rules for a fleet of daemons. Ids and labels depend on each host's history, so phases are compared
# by their hottest function. PhasedDown expects the scrape job to be named phased.
groups:
  - name: phased
    rules:
      - record: instance_target_function:phased_phase_seconds:rate5m
        expr: sum by (instance, target, function) (rate(phased_phase_seconds_total[5m]))

      # Each phase's share of a target's time on one host.
      - record: instance_target_function:phased_phase_share:ratio_rate5m
        expr: |
          instance_target_function:phased_phase_seconds:rate5m
          / ignoring (function) group_left ()
          (sum without (function) (instance_target_function:phased_phase_seconds:rate5m) > 0)

      # The same across all hosts.
      - record: target_function:phased_phase_share:ratio_rate5m
        expr: |
          sum without (instance) (instance_target_function:phased_phase_seconds:rate5m)
          / ignoring (function) group_left ()
          (sum without (instance, function) (instance_target_function:phased_phase_seconds:rate5m) > 0)

      # How much of a host's time is spent otherwise than the fleet's: 0 is alike, and near 1 disjoint.
      - record: instance_target:phased_phase_difference:ratio_rate5m
        expr: |
          sum without (function) (clamp_min(
            instance_target_function:phased_phase_share:ratio_rate5m
            - ignoring (instance) group_left
            target_function:phased_phase_share:ratio_rate5m, 0))

      - alert: PhasedHostDiffers
        expr: instance_target:phased_phase_difference:ratio_rate5m > 0.6
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.target }} on {{ $labels.instance }} is in other phases than on the other hosts."

      - alert: PhasedDown
        expr: up{job="phased"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "phased on {{ $labels.instance }} does not answer."

      - alert: PhasedTargetMissing
        expr: sum by (target) (phased_instances) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "No host samples {{ $labels.target }}: see `phased status`."

      - alert: PhasedTargetFailing
        expr: count by (instance, target) (phased_target_error) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} cannot be sampled on {{ $labels.instance }}: see `phased status`."

      - alert: PhasedLosingSamples
        expr: rate(phased_lost_samples_total[5m]) > 0.05 * rate(phased_samples_total[5m])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Samples of {{ $labels.target }} are being lost on {{ $labels.instance }}: see its gap events."

      - alert: PhasedCommandFailed
        expr: increase(phased_rule_commands_total{result="failed"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A rule's command failed on {{ $labels.instance }}: see the daemon's diagnostics."
