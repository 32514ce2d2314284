# A payments API. Clients send an Idempotency-Key header, and each token's subject has keys of its own.
# Envoy must verify the token first: on Istio, by a RequestAuthentication.
apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata:
  name: payments
spec:
  targetRefs:
  - {kind: Service, name: payments}
  scope:
  - {from: JWTClaim, name: iss}
  - {from: JWTClaim, name: sub}
  # A duplicate waits a moment for the first answer, which spares most clients a 409.
  waitForResult: 5s
  routes:
  - name: refund
    methods: [POST]
    path: {type: Template, value: "/payments/{id}/refunds"}
    ttl: 168h
  - name: payment
    path: {type: PathPrefix, value: /payments}
