# For `promtool test rules`.
rule_files: [../../../config/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: An idle pair, with a short outage, pages nobody
    interval: 1m
    input_series:
      - {series: 'tailrace_state{pipeline="shop",instance="a",state="streaming"}', values: 1x60}
      - {series: 'tailrace_state{pipeline="shop",instance="b",state="standby"}', values: 1x60}
      - {series: 'tailrace_ready{pipeline="shop",instance="a"}', values: 1x10 0x5 1x40}
      - {series: 'tailrace_ready{pipeline="shop",instance="b"}', values: 1x60}
      - {series: 'tailrace_healthy{pipeline="shop",instance="a"}', values: 1x60}
      - {series: 'tailrace_lag_seconds{pipeline="shop",instance="a"}', values: 0x60}
      - {series: 'tailrace_lag_bytes{pipeline="shop",instance="a"}', values: 0x60}
      - {series: 'tailrace_log_room_bytes{pipeline="shop",instance="a"}', values: 9000x60}
      - {series: 'tailrace_retained_log_bytes{pipeline="shop",instance="a"}', values: 1000x60}
      - {series: 'tailrace_errors_total{pipeline="shop",instance="a",kind="dead_letter"}', values: 3x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 55m
        exp_samples: []
  - name: A ready standby does not hide an outage
    interval: 1m
    input_series:
      - {series: 'tailrace_state{pipeline="shop",instance="a",state="streaming"}', values: 1x60}
      - {series: 'tailrace_state{pipeline="shop",instance="b",state="standby"}', values: 1x60}
      - {series: 'tailrace_ready{pipeline="shop",instance="a"}', values: 0x60}
      - {series: 'tailrace_ready{pipeline="shop",instance="b"}', values: 1x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples: [{labels: '{alertname="TailraceNotReady"}', value: 1}]
  - name: The only instance ends
    interval: 1m
    input_series:
      - {series: 'tailrace_state{pipeline="shop",instance="a",state="streaming"}', values: 1x5 stale}
      - {series: 'up{pipeline="shop",instance="a",job="tailrace"}', values: 1x5 0x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{alertname="TailraceDown"}', value: 1}, {labels: '{alertname="TailraceNoInstanceRuns"}', value: 1}]
  - name: A process is stuck
    interval: 1m
    input_series:
      - {series: 'tailrace_state{pipeline="shop",instance="a",state="streaming"}', values: 1x60}
      - {series: 'tailrace_healthy{pipeline="shop",instance="a"}', values: 0x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{alertname="TailraceStuck"}', value: 1}]
  - name: Lag lasts
    interval: 1m
    input_series:
      - {series: 'tailrace_state{pipeline="shop",instance="a",state="streaming"}', values: 1x60}
      - {series: 'tailrace_lag_seconds{pipeline="shop",instance="a"}', values: 400x60}
      - {series: 'tailrace_lag_bytes{pipeline="shop",instance="a"}', values: 2e10x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples: [{labels: '{alertname="TailraceLagging"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 31m
        exp_samples: [{labels: '{alertname="TailraceLagging"}', value: 1}, {labels: '{alertname="TailraceLogGrowing"}', value: 1}]
  - name: A slot nears its limit
    interval: 1m
    input_series:
      - {series: 'tailrace_state{pipeline="shop",instance="a",state="streaming"}', values: 1x60}
      - {series: 'tailrace_log_room_bytes{pipeline="shop",instance="a"}', values: 400x60}
      - {series: 'tailrace_retained_log_bytes{pipeline="shop",instance="a"}', values: 1000x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{alertname="TailraceLogRunningOut"}', value: 1}]
  - name: A position nears the end of the binlog
    interval: 1m
    input_series:
      - {series: 'tailrace_state{pipeline="shop",instance="a",state="streaming"}', values: 1x60}
      - {series: 'tailrace_lag_seconds{pipeline="shop",instance="a"}', values: 200x60}
      - {series: 'tailrace_log_retention_seconds{pipeline="shop",instance="a"}', values: 300x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{alertname="TailraceLogRunningOut"}', value: 1}]
  - name: The first dead letter
    interval: 1m
    input_series:
      - {series: 'tailrace_state{pipeline="shop",instance="a",state="streaming"}', values: 1x60}
      - {series: 'tailrace_errors_total{pipeline="shop",instance="a",kind="dead_letter"}', values: 0x5 1x50}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 7m
        exp_samples: [{labels: '{alertname="TailraceDeadLetters"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: Tables that are left out or behind, and a repair that goes on and on under changing reasons
    interval: 1m
    input_series:
      - {series: 'tailrace_state{pipeline="shop",instance="a",state="streaming"}', values: 1x500}
      - {series: 'tailrace_table_trouble{pipeline="shop",table="s.a",state="left_out",reason="x"}', values: 1x30 stale}
      - {series: 'tailrace_table_trouble{pipeline="shop",table="s.b",state="behind",reason="x"}', values: 1x30 stale}
      - {series: 'tailrace_table_trouble{pipeline="shop",table="s.c",state="repairing",reason="x"}', values: 1x200 stale}
      - {series: 'tailrace_table_trouble{pipeline="shop",table="s.c",state="repairing",reason="y"}', values: _x200 1x300}
    promql_expr_test:
      - expr: count by (alertname, table) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (alertname, table) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="TailraceTableLeftOut",table="s.a"}', value: 1}
          - {labels: '{alertname="TailraceTableBehind",table="s.b"}', value: 1}
      - expr: count by (alertname, table) (ALERTS{alertstate="firing"})
        eval_time: 5h
        exp_samples: []
      - expr: count by (alertname, table) (ALERTS{alertstate="firing"})
        eval_time: 7h
        exp_samples: [{labels: '{alertname="TailraceRepairTakesLong",table="s.c"}', value: 1}]
  - name: In one process, each pipeline has its own alerts, and one short failure has none
    interval: 1m
    input_series:
      - {series: 'tailrace_state{pipeline="sound",instance="a",state="streaming"}', values: 1x60}
      - {series: 'tailrace_ready{pipeline="sound",instance="a"}', values: 1x60}
      - {series: 'tailrace_pipeline_failed{pipeline="sound",instance="a"}', values: 0 1 0x60}
      - {series: 'tailrace_state{pipeline="failed",instance="a",state="streaming"}', values: 0x60}
      - {series: 'tailrace_ready{pipeline="failed",instance="a"}', values: 0x60}
      - {series: 'tailrace_pipeline_failed{pipeline="failed",instance="a"}', values: 1x60}
      - {series: 'tailrace_state{pipeline="flapping",instance="a",state="streaming"}', values: 1x60}
      - {series: 'tailrace_pipeline_failed{pipeline="flapping",instance="a"}', values: 1 1 0 1 1 0 1 1 0 1 1 0 1}
      - {series: 'tailrace_state{pipeline="cut_off",instance="a",state="streaming"}', values: 1x60}
      - {series: 'tailrace_ready{pipeline="cut_off",instance="a"}', values: 0x60}
      - {series: 'tailrace_pipeline_failed{pipeline="cut_off",instance="a"}', values: 0x60}
    promql_expr_test:
      - expr: count by (alertname, pipeline) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname, pipeline) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="TailraceNoInstanceRuns",pipeline="failed"}', value: 1}
          - {labels: '{alertname="TailracePipelineFailed",pipeline="failed"}', value: 1}
          - {labels: '{alertname="TailracePipelineFailed",pipeline="flapping"}', value: 1}
          - {labels: '{alertname="TailraceNotReady",pipeline="cut_off"}', value: 1}
  - name: Verifications that find differences, fail or are overdue, but none that is soon repaired
    interval: 1m
    input_series:
      - {series: 'tailrace_verify_result{pipeline="shop",instance="a",table="s.a",result="differs"}', values: 1x90}
      - {series: 'tailrace_table_trouble{pipeline="shop",instance="a",table="s.a",state="behind"}', values: 1x90}
      - {series: 'tailrace_verify_result{pipeline="shop",instance="a",table="s.b",result="differs"}', values: 1x5 stale}
      - {series: 'tailrace_verify_result{pipeline="shop",instance="a",table="s.b",result="repaired"}', values: _x6 1x90}
      - {series: 'tailrace_verify_result{pipeline="shop",instance="a",table="s.c",result="failing"}', values: 1x90}
      - {series: 'tailrace_verify_result{pipeline="shop",instance="a",table="s.d",result="overdue"}', values: 1x90}
      - {series: 'tailrace_verify_result{pipeline="shop",instance="a",table="s.e",result="equal"}', values: 1x90}
      - {series: 'tailrace_verify_result{pipeline="shop",instance="a",table="s.f",result="skipped"}', values: 1x90}
    promql_expr_test:
      - expr: count by (alertname, table) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (alertname, table) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="TailraceVerifyDiffers",table="s.a"}', value: 1}
      - expr: count by (alertname, table) (ALERTS{alertstate="firing"})
        eval_time: 61m
        exp_samples:
          - {labels: '{alertname="TailraceVerifyDiffers",table="s.a"}', value: 1}
          - {labels: '{alertname="TailraceVerifyOverdue",table="s.c"}', value: 1}
          - {labels: '{alertname="TailraceVerifyOverdue",table="s.d"}', value: 1}
  - name: A pause is forgotten
    interval: 1m
    input_series:
      - {series: 'tailrace_table_trouble{pipeline="shop",instance="a",table="s.a",state="paused"}', values: 1x1500}
    promql_expr_test:
      - expr: count by (alertname, table) (ALERTS{alertstate="firing"})
        eval_time: 23h
        exp_samples: []
      - expr: count by (alertname, table) (ALERTS{alertstate="firing"})
        eval_time: 25h
        exp_samples:
          - {labels: '{alertname="TailraceTablePaused",table="s.a"}', value: 1}
  - name: One file is refused, and another is never reloaded
    interval: 1m
    input_series:
      - {series: 'tailrace_reload_refused{pipeline="refused",instance="a"}', values: 1x90}
      - {series: 'tailrace_config_file_differs{pipeline="refused",instance="a"}', values: 1x90}
      - {series: 'tailrace_reload_refused{pipeline="edited",instance="a"}', values: 0x90}
      - {series: 'tailrace_config_file_differs{pipeline="edited",instance="a"}', values: 1x90}
    promql_expr_test:
      - expr: count by (alertname, pipeline) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (alertname, pipeline) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="TailraceReloadRefused",pipeline="refused"}', value: 1}
      - expr: count by (alertname, pipeline) (ALERTS{alertstate="firing"})
        eval_time: 61m
        exp_samples:
          - {labels: '{alertname="TailraceReloadRefused",pipeline="refused"}', value: 1}
          - {labels: '{alertname="TailraceFileDiffers",pipeline="edited"}', value: 1}
  - name: A file that could not be loaded has no alert once it is corrected
    interval: 1m
    input_series:
      - {series: 'tailrace_state{pipeline="file shop.yaml",instance="a",state="streaming"}', values: 0x20 stale}
      - {series: 'tailrace_pipeline_failed{pipeline="file shop.yaml",instance="a"}', values: 1x20 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{alertname="TailracePipelineFailed"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []
