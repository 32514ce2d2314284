apiVersion: hapax.dev/v1alpha1
kind: IdempotencePolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
# error: 2: kind: "IdempotencePolicy" is not valid: write IdempotencyPolicy
