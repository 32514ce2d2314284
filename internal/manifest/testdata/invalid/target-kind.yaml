apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Deployment, name: a}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
# error: 5: spec.targetRefs[0].kind: "Deployment" is not valid: use one of Service, HTTPRoute, GRPCRoute
