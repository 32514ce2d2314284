apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay, grpc: {service: pay.Payments}}]
  key: {from: JSON, name: $.id}
# error: 7: spec.routes[0].key: a gRPC call carries its key in metadata: give this route key: {from: Header}
