rule_files: [../../../configs/prometheus-rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'phased_phase_seconds_total{instance="a", target="cache", function="get"}', values: 0+60x60}
      - {series: 'phased_phase_seconds_total{instance="b", target="cache", function="get"}', values: 0+60x60}
      - {series: 'phased_phase_seconds_total{instance="c", target="cache", function="save"}', values: 0+60x60}
      - {series: 'up{job="phased", instance="a"}', values: 1x60}
      - {series: 'up{job="phased", instance="d"}', values: 0x60}
      - {series: 'phased_instances{instance="a", target="cache"}', values: 1x60}
      - {series: 'phased_instances{instance="e", target="cache"}', values: 0x60}
      - {series: 'phased_instances{instance="a", target="queue"}', values: 0x60}
      - {series: 'phased_samples_total{instance="a", target="cache"}', values: 0+1000x60}
      - {series: 'phased_samples_total{instance="b", target="cache"}', values: 0+1000x60}
      - {series: 'phased_lost_samples_total{instance="a", target="cache"}', values: 0+1x60}
      - {series: 'phased_lost_samples_total{instance="b", target="cache"}', values: 0+100x60}
      - {series: 'phased_rule_commands_total{instance="a", result="failed"}', values: 3x60}
      - {series: 'phased_rule_commands_total{instance="b", result="failed"}', values: 0+1x60}
    promql_expr_test:
      - expr: count by (alertname, instance, target) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="PhasedHostDiffers", instance="c", target="cache"}', value: 1}
          - {labels: '{alertname="PhasedDown", instance="d"}', value: 1}
          - {labels: '{alertname="PhasedTargetMissing", target="queue"}', value: 1}
          - {labels: '{alertname="PhasedLosingSamples", instance="b", target="cache"}', value: 1}
          - {labels: '{alertname="PhasedCommandFailed", instance="b"}', value: 1}
