apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
# error: 1: spec: missing: add a spec with scope and routes
