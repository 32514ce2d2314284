apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay, hostnames: ["api.example.com:443"]}]
# error: 7: spec.routes[0].hostnames[0]: "api.example.com:443" is not valid: write a list of names such as api.example.com or "*.example.com", with no scheme, port or path
