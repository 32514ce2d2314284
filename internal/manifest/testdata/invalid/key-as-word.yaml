apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  key: Idempotency-Key
# error: 8: spec.key: "Idempotency-Key" does not fit here: write it as {from: Header, name: Idempotency-Key}
