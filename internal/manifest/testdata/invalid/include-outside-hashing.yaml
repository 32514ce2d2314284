apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  include: [$.amount]
# error: 8: spec.include: unknown field: it belongs under spec.hashing, so check its indentation
