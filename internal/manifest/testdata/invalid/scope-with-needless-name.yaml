apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: PeerIdentity, name: uri}]
  routes: [{name: pay}]
# error: 6: spec.scope[0].name: PeerIdentity and Shared take no name: remove it
