apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay, path: {type: Template, value: "/wallets/:id/deposits"}}]
# error: 7: spec.routes[0].path.value: "/wallets/:id/deposits" is not valid: a parameter is written {id}, with type: Template; a real colon there is written %3A
