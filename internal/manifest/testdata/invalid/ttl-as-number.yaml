apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  ttl: 3600
# error: 8: spec.ttl: 3600 does not fit here: write a whole number with the unit h, m, s or ms, such as 90s or 1h30m
