apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: no}]
# error: 7: spec.routes[0].name: false does not fit here: name the operation with letters, digits, hyphens, underscores and dots, such as create-payment
