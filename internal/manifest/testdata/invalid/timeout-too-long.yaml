apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay, timeout: 11m}]
# error: 7: spec.routes[0].timeout: "11m" is not valid: must be from 100ms to 10m
