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
      # A file that cannot be loaded is listed as "file NAME", which goes away once it is corrected.
      - alert: TailraceNoInstanceRuns
        expr: >-
          max by (pipeline) (present_over_time(tailrace_state{pipeline!~"file .*"}[3d]))
          unless max by (pipeline) (tailrace_state{state=~"snapshot|streaming"} == 1)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "No instance runs {{ $labels.pipeline }}"
          runbook: no-instance-is-running
      # A pipeline that fails is started again, so it is not failed at every scrape.
      - alert: TailracePipelineFailed
        expr: max_over_time(tailrace_pipeline_failed[5m]) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} keeps stopping on an error on {{ $labels.instance }}"
          runbook: one-pipeline-has-failed
      - alert: TailraceNotReady
        expr: >-
          max by (pipeline) (
            tailrace_ready unless ignoring (state) tailrace_state{state="standby"} == 1 unless tailrace_pipeline_failed == 1
          ) == 0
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
          summary: "{{ $labels.pipeline }} is stuck on {{ $labels.instance }}"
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
        expr: >-
          max by (pipeline, table) (tailrace_table_trouble{state="behind"})
          unless on (pipeline, table) tailrace_verify_result{result="differs"}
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
      - alert: TailraceTablePaused
        expr: max by (pipeline, table) (tailrace_table_trouble{state="paused"})
        for: 24h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has had the read or repair of {{ $labels.table }} paused for a day"
          runbook: a-table-is-paused
      - alert: TailraceVerifyDiffers
        expr: max by (pipeline, table) (tailrace_verify_result{result="differs"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The topic of {{ $labels.table }} in {{ $labels.pipeline }} differs from the table"
          runbook: a-verification-finds-differences
      - alert: TailraceVerifyOverdue
        expr: max by (pipeline, table) (tailrace_verify_result{result=~"failing|overdue"})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} cannot verify {{ $labels.table }} in time"
          runbook: a-verification-fails-or-is-overdue
      - alert: TailraceReloadRefused
        expr: tailrace_reload_refused == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} refused its file on {{ $labels.instance }}, and runs the old settings"
          runbook: the-file-differs-from-what-runs
      - alert: TailraceFileDiffers
        expr: tailrace_config_file_differs == 1 unless tailrace_reload_refused == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The file of {{ $labels.pipeline }} has changed on {{ $labels.instance }}, and was not reloaded"
          runbook: the-file-differs-from-what-runs
