# For promtool test rules. Each alert fires for the instance "bad", and never for "good".
rule_files: [../../../../deploy/helm/postern/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'postern_policy_load_failed{instance="bad"}', values: 1+0x30}
      - {series: 'postern_policy_load_failed{instance="good"}', values: 0+0x30}
      - {series: 'postern_config_load_failed{instance="bad"}', values: 1+0x30}
      - {series: 'postern_config_load_failed{instance="good"}', values: 0+0x30}
      - {series: 'postern_audit_available{instance="bad"}', values: 0+0x30}
      - {series: 'postern_audit_available{instance="good"}', values: 1+0x30}
      - {series: 'postern_audit_export_failing{instance="bad"}', values: 1+0x30}
      - {series: 'postern_audit_export_failing{instance="good"}', values: 0+0x30}
      - {series: 'postern_kubernetes_stale_seconds{instance="bad"}', values: 0+60x30}
      - {series: 'postern_kubernetes_stale_seconds{instance="good"}', values: 30+0x30}
      - {series: 'postern_vault_call_seconds_count{instance="bad",result="failed"}', values: 0+9x30}
      - {series: 'postern_vault_call_seconds_count{instance="bad",result="ok"}', values: 0+1x30}
      - {series: 'postern_vault_call_seconds_count{instance="good",result="failed"}', values: 0+1x30}
      - {series: 'postern_vault_call_seconds_count{instance="good",result="ok"}', values: 0+9x30}
      - {series: 'postern_requests_total{instance="bad",reason="secret_unavailable"}', values: 0+1x30}
      - {series: 'postern_requests_total{instance="good",reason="upstream_connect"}', values: 0+99x30}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: [{labels: '{instance="bad"}', value: 7}]
  # Three days. One CA has a week left; the other is renewed every day for a day.
  - interval: 1m
    input_series:
      - {series: 'postern_ca_expiry_timestamp_seconds{instance="bad"}', values: 864000+0x4320}
      - {series: 'postern_ca_expiry_timestamp_seconds{instance="good"}', values: 86400+0x1440 172800+0x1440 259200+0x1440}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 60h
        exp_samples: [{labels: '{instance="bad"}', value: 1}]
