apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  timeout: 1.5s
# error: 8: spec.timeout: "1.5s" is not valid: write a whole number with the unit h, m, s or ms, such as 90s or 1h30m
