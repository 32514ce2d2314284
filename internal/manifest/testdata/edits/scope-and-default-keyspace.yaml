apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
---
apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Header, name: X-User}]
  routes: [{name: pay}]
  keyspace: payments
# error: 6: spec.scope: changing scope forgets every live key: to confirm that, set spec.keyspace to a new name in the same edit
