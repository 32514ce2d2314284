# The whole route is observed and fails open. The rule that is also enforced cannot.
kind: HTTPRoute
metadata: {name: wallet}
spec: {parentRefs: [{name: edge}], rules: [{name: read}, {name: pay}]}
---
kind: IdempotencyPolicy
metadata: {name: deposits}
spec:
  targetRefs: [{kind: HTTPRoute, name: wallet, sectionName: pay}]
  scope: [{from: Shared}]
  routes: [{name: deposit, path: {value: /deposits}}]
---
kind: IdempotencyPolicy
metadata: {name: trial}
spec:
  targetRefs: [{kind: HTTPRoute, name: wallet}]
  scope: [{from: Shared}]
  mode: Observe
  routes: [{name: all}]
