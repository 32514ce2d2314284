apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments, namspace: shop}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
# error: 3: metadata.namspace: unknown field: did you mean namespace?
