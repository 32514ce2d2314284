apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: JWTClaim}]
  routes: [{name: pay}]
# error: 6: spec.scope[0].name: missing: add the name of the claim, header or cookie
