apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay, methods: []}]
# error: 7: spec.routes[0].methods: empty: write a list such as [POST, PUT], or leave it out for POST and PATCH
