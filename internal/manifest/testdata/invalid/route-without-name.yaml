apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{path: {value: /pay}}]
# error: 7: spec.routes[0].name: missing: name the operation with letters, digits, hyphens, underscores and dots, such as create-payment
