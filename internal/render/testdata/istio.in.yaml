kind: Service
metadata: {name: wallet}
spec:
  selector: {app: wallet}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
kind: IdempotencyPolicy
metadata: {name: wallet}
spec:
  targetRefs: [{kind: Service, name: wallet}]
  scope: [{from: JWTClaim, name: sub}]
  routes: [{name: deposit, path: {type: Template, value: "/wallets/{id}/deposits"}}]
