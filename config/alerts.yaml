# Prometheus alert rules. They expect the scrape job to be named tailrace. `runbook` is a heading of docs/runbook.md.
groups:
  - name: tailrace
    rules:
      - alert: TailraceDown
        expr: up{job="tailrace"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          runbook: no-instance-is-running
      - alert: TailraceNoInstanceRuns
        expr: >-
          max by (pipeline) (present_over_time(tailrace_state[3d]))
          unless max by (pipeline) (tailrace_state{state=~"snapshot|streaming"} == 1)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "No instance runs {{ $labels.pipeline }}"
          runbook: no-instance-is-running
      - alert: TailraceNotReady
        expr: max by (pipeline) (tailrace_ready unless ignoring (state) tailrace_state{state="standby"} == 1) == 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.pipeline }} cannot reach its source or sink, or needs an operator"
          runbook: not-ready
      - alert: TailraceStuck
        expr: tailrace_healthy == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} is stuck"
          runbook: stuck
      - alert: TailraceLagging
        expr: tailrace_lag_seconds > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} is over 5 minutes behind"
          runbook: lag-grows
      - alert: TailraceLogRunningOut
        expr: >-
          tailrace_log_room_bytes < tailrace_retained_log_bytes / 2
          or tailrace_lag_seconds > tailrace_log_retention_seconds / 2
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "The database will soon drop log that {{ $labels.pipeline }} needs"
          runbook: the-log-grows
      - alert: TailraceLogGrowing
        expr: tailrace_lag_bytes > 10 * 2^30
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Over 10 GiB of log wait for {{ $labels.pipeline }}"
          runbook: the-log-grows
      - alert: TailraceDeadLetters
        expr: increase(tailrace_errors_total{kind="dead_letter"}[15m]) > 0
        for: 0m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has sent dead letters"
          runbook: dead-letters
      - alert: TailraceTableLeftOut
        expr: max by (pipeline, table) (tailrace_table_trouble{state="left_out"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} does not capture {{ $labels.table }}"
          runbook: a-table-is-left-out-or-behind
      - alert: TailraceTableBehind
        expr: max by (pipeline, table) (tailrace_table_trouble{state="behind"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The topic of {{ $labels.table }} is behind, and {{ $labels.pipeline }} does not repair it unasked"
          runbook: a-table-is-left-out-or-behind
      - alert: TailraceRepairTakesLong
        expr: max by (pipeline, table) (tailrace_table_trouble{state="repairing"})
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has been repairing {{ $labels.table }} for 6 hours"
          runbook: a-backfill-or-repair-does-not-finish
