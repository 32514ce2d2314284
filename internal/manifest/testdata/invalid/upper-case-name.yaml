apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: Payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
# error: 3: metadata.name: "Payments" is not valid: use lower-case letters, digits, hyphens and dots
