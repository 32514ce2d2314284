apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: JWTClaim, name: "https://example.com/org"}, {from: Header, name: X-Tenant}, {from: Cookie, name: __Host-id}, {from: PeerIdentity}]
  routes: [{name: pay}]
  keyspace: payments.v2
  mode: Observe
  key: {from: JSON, name: $.idempotencyKey}
  onMissingKey: Allow
  ttl: 1h30m
  hashing: {body: Auto, include: [$.amount, "$.items[*]"], exclude: [$..sentAt], headers: [X-Account], ignoreQuery: [trace]}
  execution: Detached
  timeout: 30s
  waitForResult: 500ms
  releaseOn: ["4xx"]
  failOn: ["500", "503"]
  onFailed: Retry
  onUnknown: Retry
  onUnavailable: Allow
  maxRequestSize: 1.5Mi
  maxResponseSize: 65536
