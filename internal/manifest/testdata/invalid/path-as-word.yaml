apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay, path: /pay}]
# error: 7: spec.routes[0].path: "/pay" does not fit here: write it as {type: PathPrefix, value: /payments}
