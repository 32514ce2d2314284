apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  targetRefs: [{kind: Service, name: payments}]
  scope: [{from: Shared}]
  routes:
  - {name: exact, methods: [PUT, DELETE], path: {type: Exact, value: /caf%C3%A9}}
  - {name: template, path: {type: Template, value: "/wallets/{id}/deposits"}, ttl: 1h}
  - {name: host, hostnames: ["*.example.com", API.example.org], path: {value: /pay}}
  - {name: call, grpc: {service: pay.Payments, method: Create}}
