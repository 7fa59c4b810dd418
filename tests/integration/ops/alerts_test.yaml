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
