apiVersion: hapax.dev/v1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
# error: 1: apiVersion: "hapax.dev/v1" is not valid: write hapax.dev/v1alpha1
