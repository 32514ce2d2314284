apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay, path: {value: pay}}]
# error: 7: spec.routes[0].path.value: "pay" is not valid: start with a slash, leave out any query, and percent-encode spaces and what is not ASCII
