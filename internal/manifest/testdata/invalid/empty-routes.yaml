apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: []
# error: 7: spec.routes: empty: list the requests to protect, as in [{name: pay, path: {value: /payments}}]
