apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  routes: [{name: pay}]
# error: 4: spec.scope: missing: say whose key it is, as in [{from: JWTClaim, name: sub}], or [{from: Shared}] if all callers are one
