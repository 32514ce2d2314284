apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  releaseOn: [429]
# error: 8: spec.releaseOn[0]: 429 does not fit here: put it in quotes, as "429"
