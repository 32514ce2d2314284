apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay, hashing: {include: [$.amount, "$.items["]}}]
# error: 7: spec.routes[0].hashing.include[1]: "$.items[" is not valid: not a JSONPath (unexpected eof at position 9): write $.name, $.items[*].id, or $['a-name'] for a name with other signs
