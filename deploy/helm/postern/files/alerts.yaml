# Prometheus rules for the proxy and the injector. The chart installs them with prometheusRule.enabled.
groups:
  - name: postern
    rules:
      - alert: PosternPolicyStale
        expr: postern_policy_load_failed == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.file }} does not load on {{ $labels.instance }}, so its edits and revocations are not in force."
      - alert: PosternClientsStale
        expr: postern_config_load_failed == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The config's clients do not load on {{ $labels.instance }}, so a removed client may still be served."
      - alert: PosternAuditLogDown
        expr: postern_audit_available == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write its audit log, and refuses every request."
      - alert: PosternApiServerOutOfReach
        expr: postern_kubernetes_stale_seconds > 120
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has lost the API server. At staleAfter it refuses all its Pods."
      - alert: PosternVaultFailing
        expr: >-
          sum by (instance) (rate(postern_vault_call_seconds_count{result="failed"}[5m]))
          / sum by (instance) (rate(postern_vault_call_seconds_count[5m])) > 0.5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Most of {{ $labels.instance }}'s calls to Vault fail. Cached secrets last only for vault.grace."
      # An origin's faults are left out, since a sandbox can cause those at will.
      - alert: PosternFailingRequests
        expr: >-
          sum by (instance, reason) (rate(postern_requests_total{reason=~"secret_unavailable|audit_unavailable|internal_error|ca_expired"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps failing allowed requests with {{ $labels.reason }}. Its log says why."
      - alert: PosternAuditExportFailing
        expr: postern_audit_export_failing == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot export its audit log. It goes on from the files that audit.keep has left."
      # An intermediate from Vault is short-lived and renews itself, so only an expiry that has not moved counts.
      - alert: PosternCaExpiring
        expr: >-
          postern_ca_expiry_timestamp_seconds - time() < 14 * 86400
          and postern_ca_expiry_timestamp_seconds == postern_ca_expiry_timestamp_seconds offset 2d
        labels: {severity: warning}
        annotations:
          summary: "The CA of {{ $labels.instance }} expires within 14 days."
