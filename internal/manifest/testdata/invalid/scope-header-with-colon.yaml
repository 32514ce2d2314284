apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Header, name: "X-User:"}]
  routes: [{name: pay}]
# error: 6: spec.scope[0].name: "X-User:" is not valid: not a header or cookie name: use letters, digits and hyphens, with no space or colon
