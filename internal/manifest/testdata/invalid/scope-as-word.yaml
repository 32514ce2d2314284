apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: Shared
  routes: [{name: pay}]
# error: 6: spec.scope: "Shared" does not fit here: say whose key it is, as in [{from: JWTClaim, name: sub}], or [{from: Shared}] if all callers are one
