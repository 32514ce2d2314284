apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay, methods: [post]}]
# error: 7: spec.routes[0].methods[0]: "post" is not valid: did you mean POST?
