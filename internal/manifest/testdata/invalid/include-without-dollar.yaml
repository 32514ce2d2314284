apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  hashing: {include: [amount]}
# error: 8: spec.hashing.include[0]: "amount" is not valid: write a list of JSONPaths, each of which starts with $, such as ["$.amount"]
