apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}, {from: PeerIdentity}]
  routes: [{name: pay}]
# error: 6: spec.scope: Shared must stand alone: remove it, or remove the other entries
