apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  onMisingKey: Allow
# error: 8: spec.onMisingKey: unknown field: did you mean onMissingKey?
