apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
# error: 1: metadata.name: missing: use lower-case letters, digits, hyphens and dots
