apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  ttl: 8761h
# error: 8: spec.ttl: "8761h" is not valid: must be from 1s to 8760h
