apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments, namespace: demo}
spec:
  scope: [{from: Shared}]
  routes:
  - name: pay
    path: {type: Exact, value: /payments}
