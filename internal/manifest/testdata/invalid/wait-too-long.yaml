apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  waitForResult: 61s
# error: 8: spec.waitForResult: "61s" is not valid: must be at most 1m
