apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: a, sectionName: 8080}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
# error: 5: spec.targetRefs[0].sectionName: 8080 does not fit here: write the name of a port or a rule, not its number, in lower case
