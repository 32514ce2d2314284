apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes:
  - &first {name: a, path: {value: /a}, ttl: 1h}
  - {<<: *first, name: b, path: {value: /b}}
