apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay, path: {value: "/pay/{id}"}}]
# error: 7: spec.routes[0].path.value: "/pay/{id}" is not valid: only a Template has {parameters}: set type: Template
