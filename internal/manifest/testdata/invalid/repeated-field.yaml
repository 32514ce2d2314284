apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  ttl: 1h
  ttl: 2h
# error: 9: not valid YAML or JSON (mapping key "ttl" already defined at line 8): keep one of the two, or put --- between objects
