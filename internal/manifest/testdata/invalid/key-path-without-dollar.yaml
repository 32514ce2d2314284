apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  key: {from: JSON, name: id}
# error: 8: spec.key.name: "id" is not valid: a JSONPath starts with $, as in $.idempotencyKey
