apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay, path: {type: Prefix, value: /pay}}]
# error: 7: spec.routes[0].path.type: "Prefix" is not valid: use one of Exact, PathPrefix, Template
