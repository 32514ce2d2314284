apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  maxRequestSize: 0
# error: 8: spec.maxRequestSize: 0 is not valid: must be from 1 byte to 8Mi
