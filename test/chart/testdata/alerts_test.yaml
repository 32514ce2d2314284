# For `promtool test rules`. The suite writes rules.yaml from the chart.
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: a healthy installation raises nothing
    interval: 1m
    input_series:
      - {series: 'hapax_store_up{pod="a"}', values: 1x60}
      - {series: 'hapax_store_evicting{pod="a"}', values: 0x60}
      - {series: 'hapax_policy_ready{namespace="shop", policy="wallet", reason="Enforced"}', values: 1x60}
      - {series: 'hapax_requests_total{policy="shop/wallet", route="deposit", mode="enforce", outcome="executed"}', values: 0+9x60}
      - {series: 'hapax_requests_total{policy="shop/wallet", route="deposit", mode="enforce", outcome="unknown"}', values: 0x60}
      - {series: 'hapax_requests_total{policy="shop/wallet", route="refund", mode="observe", outcome="unknown"}', values: 0+1x60}
      - {series: 'hapax_requests_total{policy="shop/wallet", route="refund", mode="observe", outcome="bypassed"}', values: 0+1x60}
      - {series: 'hapax_store_errors_total{operation="claim"}', values: 0x28 1x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 60m, exp_samples: []}

  - name: a single unknown outcome is noticed, whether or not its series is new
    interval: 1m
    input_series:
      - {series: 'hapax_requests_total{policy="shop/wallet", route="deposit", mode="enforce", outcome="unknown"}', values: _x10 1x30 2x30}
      - {series: 'hapax_leases_lapsed_total{policy="shop/wallet", route="deposit"}', values: _x70 1x30 2x30}
    alert_rule_test:
      - {alertname: HapaxOutcomeUnknown, eval_time: 9m}
      - alertname: HapaxOutcomeUnknown
        eval_time: 11m
        exp_alerts: &unknown
          - exp_labels: {severity: critical, policy: shop/wallet, route: deposit}
            exp_annotations:
              summary: A request to deposit of shop/wallet may or may not have taken effect.
              runbook_url: docs/runbooks.md#hapaxoutcomeunknown
      - {alertname: HapaxOutcomeUnknown, eval_time: 35m}
      - {alertname: HapaxOutcomeUnknown, eval_time: 43m, exp_alerts: *unknown}
      - {alertname: HapaxOutcomeUnknown, eval_time: 65m}
      - {alertname: HapaxOutcomeUnknown, eval_time: 71m, exp_alerts: *unknown}
      - {alertname: HapaxOutcomeUnknown, eval_time: 95m}
      - {alertname: HapaxOutcomeUnknown, eval_time: 103m, exp_alerts: *unknown}

  - name: a single unprotected request is noticed, and a gap in the scrapes is not taken for one
    interval: 1m
    input_series:
      - {series: 'hapax_requests_total{policy="shop/wallet", route="deposit", mode="enforce", outcome="bypassed"}', values: _x10 1x20 _x10 1x20 2x20}
    alert_rule_test:
      - alertname: HapaxRequestsUnprotected
        eval_time: 11m
        exp_alerts: &unprotected
          - exp_labels: {severity: warning, policy: shop/wallet, route: deposit}
            exp_annotations:
              summary: Requests to deposit of shop/wallet ran with no record, so their retries run again.
              runbook_url: docs/runbooks.md#hapaxrequestsunprotected
      - {alertname: HapaxRequestsUnprotected, eval_time: 53m}
      - {alertname: HapaxRequestsUnprotected, eval_time: 64m, exp_alerts: *unprotected}

  - name: one replica loses Redis, and later Redis answers but refuses claims
    interval: 1m
    input_series:
      - {series: 'hapax_store_up{pod="a"}', values: 1x60}
      - {series: 'hapax_store_up{pod="b"}', values: 1x9 0x9 1x40}
      - {series: 'hapax_store_errors_total{operation="claim"}', values: 0x30 1+5x30}
    alert_rule_test:
      - {alertname: HapaxStoreFailing, eval_time: 11m}
      - alertname: HapaxStoreFailing
        eval_time: 15m
        exp_alerts: &failing
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Hapax cannot use Redis, so protected requests are refused or let through.
              runbook_url: docs/runbooks.md#hapaxstorefailing
      - {alertname: HapaxStoreFailing, eval_time: 25m}
      - {alertname: HapaxStoreFailing, eval_time: 40m, exp_alerts: *failing}

  - name: every proxy goes
    interval: 1m
    input_series:
      - {series: 'hapax_store_up{pod="a"}', values: 1x5 stale}
      - {series: 'hapax_store_up{pod="b"}', values: 1x15 stale}
    alert_rule_test:
      - {alertname: HapaxProxyDown, eval_time: 14m}
      - alertname: HapaxProxyDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No Hapax proxy reports metrics.
              runbook_url: docs/runbooks.md#hapaxproxydown

  - name: Redis is set to evict
    interval: 1m
    input_series:
      - {series: 'hapax_store_evicting{pod="a"}', values: 1x20}
    alert_rule_test:
      - alertname: HapaxStoreMayEvict
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Redis is set to evict keys when it is full, which lets a request run twice.
              runbook_url: docs/runbooks.md#hapaxstoremayevict

  - name: a policy stays unready while its reason changes
    interval: 1m
    input_series:
      - {series: 'hapax_policy_ready{namespace="shop", policy="wallet", reason="TargetNotFound"}', values: 0x5 stale}
      - {series: 'hapax_policy_ready{namespace="shop", policy="wallet", reason="NoSidecar"}', values: _x6 0x20}
    alert_rule_test:
      - {alertname: HapaxPolicyNotReady, eval_time: 9m}
      - alertname: HapaxPolicyNotReady
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, policy: wallet}
            exp_annotations:
              summary: The policy shop/wallet is not in force as written.
              runbook_url: docs/runbooks.md#hapaxpolicynotready
