# A webhook receiver. The sender repeats an event for days, under one id, until it gets a 2xx.
apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata:
  name: webhooks
spec:
  targetRefs:
  - {kind: Service, name: webhooks}
  # One sender, so one set of keys. With several, give each a policy.
  scope:
  - {from: Shared}
  routes:
  - name: event
    methods: [POST]
    path: {type: Exact, value: /webhooks}
  key: {from: Header, name: Webhook-Id}
  # Longer than the sender keeps trying.
  ttl: 120h
  # A repeat may carry a new attempt count or time.
  hashing: {body: None}
  # The service checks the signature. A forgery that it refuses must not use up the real event's id.
  releaseOn: ["4xx"]
  onFailed: Retry
