apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{group: apps, kind: Service, name: a}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
# error: 5: spec.targetRefs[0].group: "apps" is not valid: the group does not fit the kind: leave it out
