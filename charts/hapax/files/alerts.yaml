# A new replica can count an event before its first scrape, and increase() sees no change in a series that starts at 1.
# So the alerts that must not miss a single event also look for series that are new.

- alert: HapaxOutcomeUnknown
  expr: |
    sum by (policy, route) (
      increase(hapax_requests_total{mode="enforce", outcome="unknown"}[15m]) > 0
      or (
        hapax_requests_total{mode="enforce", outcome="unknown"} > 0
        unless last_over_time(hapax_requests_total{mode="enforce", outcome="unknown"}[1h] offset 15m)
      )
      or increase(hapax_leases_lapsed_total[15m]) > 0
      or (hapax_leases_lapsed_total > 0 unless last_over_time(hapax_leases_lapsed_total[1h] offset 15m))
    )
  annotations:
    summary: A request to {{ $labels.route }} of {{ $labels.policy }} may or may not have taken effect.

- alert: HapaxStoreFailing
  expr: min(hapax_store_up) == 0 or sum(rate(hapax_store_errors_total[2m])) > 0
  for: 3m
  annotations:
    summary: Hapax cannot use Redis, so protected requests are refused or let through.

- alert: HapaxProxyDown
  expr: absent(hapax_store_up)
  for: 2m
  annotations:
    summary: No Hapax proxy reports metrics.

- alert: HapaxRequestsUnprotected
  expr: |
    sum by (policy, route) (
      increase(hapax_requests_total{mode="enforce", outcome="bypassed"}[15m]) > 0
      or (
        hapax_requests_total{mode="enforce", outcome="bypassed"} > 0
        unless last_over_time(hapax_requests_total{mode="enforce", outcome="bypassed"}[1h] offset 15m)
      )
    )
  annotations:
    summary: Requests to {{ $labels.route }} of {{ $labels.policy }} ran with no record, so their retries run again.

- alert: HapaxStoreMayEvict
  expr: max(hapax_store_evicting) == 1
  for: 5m
  annotations:
    summary: Redis is set to evict keys when it is full, which lets a request run twice.

- alert: HapaxPolicyNotReady
  expr: max by (namespace, policy) (hapax_policy_ready) == 0
  for: 10m
  annotations:
    summary: The policy {{ $labels.namespace }}/{{ $labels.policy }} is not in force as written.
