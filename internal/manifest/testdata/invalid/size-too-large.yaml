apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  maxResponseSize: 9Mi
# error: 8: spec.maxResponseSize: "9Mi" is not valid: must be from 1 byte to 8Mi
