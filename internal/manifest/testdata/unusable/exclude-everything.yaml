apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  hashing: {exclude: [$]}
# error: 8: spec.hashing.exclude[0]: "$" is not valid: this is the whole body: to leave that out, set body: None
