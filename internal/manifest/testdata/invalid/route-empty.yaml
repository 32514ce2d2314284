apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [null]
# error: 7: spec.routes[0]: an empty entry does not fit here: list the requests to protect, as in [{name: pay, path: {value: /payments}}]
