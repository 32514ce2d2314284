apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  routes: [{name: pay}]
  scopes: [{from: Shared}]
# error: 7: spec.scopes: unknown field: did you mean scope?
