apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  failOn: ["5XX"]
# error: 8: spec.failOn[0]: "5XX" is not valid: write a status from "200" to "599" or a class such as "5xx", each in quotes, in a list
