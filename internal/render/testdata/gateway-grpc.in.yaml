kind: GRPCRoute
metadata: {name: payments}
spec: {parentRefs: [{name: edge}]}
---
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: GRPCRoute, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: create, grpc: {service: pay.Payments, method: Create}}]
