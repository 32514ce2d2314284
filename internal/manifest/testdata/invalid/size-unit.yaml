apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  maxRequestSize: 1MB
# error: 8: spec.maxRequestSize: "1MB" is not valid: write a number of bytes, or one with the unit Ki or Mi, such as 64Ki
