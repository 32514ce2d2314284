apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  ttl: 8760h
  timeout: 10m
  waitForResult: 1m
  maxRequestSize: 8Mi
  maxResponseSize: 8388608
