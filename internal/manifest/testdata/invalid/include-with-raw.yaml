apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  hashing: {body: Raw, include: [$.amount]}
# error: 8: spec.hashing: include and exclude need body: Auto
