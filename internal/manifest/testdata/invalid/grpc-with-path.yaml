apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay, grpc: {service: pay.Payments}, path: {value: /pay}}]
# error: 7: spec.routes[0].grpc: grpc stands instead of methods and path: remove those, or remove grpc
