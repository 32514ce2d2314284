kind: HTTPRoute
metadata: {name: wallet}
spec: {parentRefs: [{name: edge}]}
---
kind: IdempotencyPolicy
metadata: {name: wallet}
spec:
  targetRefs: [{kind: HTTPRoute, name: wallet}]
  scope: [{from: JWTClaim, name: sub}]
  routes: [{name: deposit, path: {type: Template, value: "/wallets/{id}/deposits"}}]
