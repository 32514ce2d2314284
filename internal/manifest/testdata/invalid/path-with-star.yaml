apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay, path: {value: "/pay/*"}}]
# error: 7: spec.routes[0].path.value: "/pay/*" is not valid: * is not a wildcard here: use type PathPrefix, or a Template such as /wallets/{id}
