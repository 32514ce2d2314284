apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  key: {name: $.id}
# error: 8: spec.key.name: "$.id" is not valid: not a header name: use letters, digits and hyphens, or set from: JSON or Form
