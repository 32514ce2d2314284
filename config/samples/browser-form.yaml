# A checkout form that is safe against a double click and a reload. The page puts a fresh random value in
#   <input type="hidden" name="submission" value="...">
apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata:
  name: checkout
spec:
  targetRefs:
  - {kind: Service, name: shop}
  scope:
  # The cookie must keep its value across the checkout.
  - {from: Cookie, name: session}
  routes:
  - name: checkout
    methods: [POST]
    path: {type: Exact, value: /checkout}
  key: {from: Form, name: submission}
  ttl: 1h
  # A browser shows the answer to the second click, so that one waits for the first.
  waitForResult: 30s
  # A form that the service sends back for correction may be submitted again.
  releaseOn: ["4xx"]
