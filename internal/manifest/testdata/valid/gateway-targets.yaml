apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: a, sectionName: pay}, {kind: GRPCRoute, name: b}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
