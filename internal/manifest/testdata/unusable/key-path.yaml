apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
  key: {from: JSON, name: $.request-id}
# error: 8: spec.key.name: "$.request-id" is not valid: not a JSONPath (invalid number literal at position 10): write $.name, $.items[*].id, or $['a-name'] for a name with other signs
