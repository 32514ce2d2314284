apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments, labels: {version: 2}}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes: [{name: pay}]
# error: 3: metadata: names, labels and annotations are strings, so quote any that looks like a number or like true (json: cannot unmarshal number into Go struct field ObjectMeta.labels of type string)
