# A wallet whose clients put the key in the body, beside a timestamp that changes with each attempt:
#   {"idempotencyKey": "dep-001", "amount": 100, "currency": "EUR", "sentAt": "2026-03-14T09:26:53Z"}
apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata:
  name: wallet
spec:
  targetRefs:
  - {kind: Service, name: wallet}
  scope:
  # The gateway in front must set this header, and drop any that a client sent.
  - {from: Header, name: X-User-Id}
  routes:
  - name: deposit
    methods: [POST]
    path: {type: Template, value: "/wallets/{id}/deposits"}
    key: {from: JSON, name: $.idempotencyKey}
    hashing:
      include: [$.amount, $.currency]
    # Safe only because this service rolls a deposit back before it answers 5xx.
    onFailed: Retry
