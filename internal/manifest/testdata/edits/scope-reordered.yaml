apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: PeerIdentity}, {from: Cookie, name: id}]
  routes: [{name: pay}]
---
apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Cookie, name: id}, {from: PeerIdentity}]
  routes: [{name: pay}]
# error: 6: spec.scope: changing scope forgets every live key: to confirm that, set spec.keyspace to a new name in the same edit
