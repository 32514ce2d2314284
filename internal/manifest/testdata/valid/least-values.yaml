apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  ttl: 1s
  timeout: 100ms
  waitForResult: 0s
  maxRequestSize: 1
  releaseOn: []
  failOn: []
