apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay, path: {type: Template, value: "/pay/x{id}"}}]
# error: 7: spec.routes[0].path.value: "/pay/x{id}" is not valid: a parameter must be a whole segment, as in /wallets/{id}/deposits
