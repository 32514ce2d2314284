apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  scope: [{from: Shared}]
  routes: [{name: pay}]
# error: 4: spec.targetRefs: missing: name what to protect, as in [{kind: Service, name: payments}]
