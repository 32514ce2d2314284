apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  hashing: {include: [$.amount], exclude: [$.amount]}
# error: 8: spec.hashing.exclude[0]: "$.amount" is not valid: this path is also in include: remove it from one of the two
