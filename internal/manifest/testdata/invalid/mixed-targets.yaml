apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: a}, {kind: HTTPRoute, name: b}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
# error: 5: spec.targetRefs: Services and routes cannot be mixed: write one policy for each
