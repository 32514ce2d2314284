# Two policies on one named port, of which one fails open.
kind: Service
metadata: {name: wallet}
spec:
  selector: {app: wallet}
  ports: [{name: http, port: 80, targetPort: web}]
---
kind: Pod
metadata: {name: wallet-0, labels: {app: wallet}}
spec:
  containers: [{name: app, ports: [{name: web, containerPort: 8080}]}, {name: istio-proxy}]
---
kind: IdempotencyPolicy
metadata: {name: calls}
spec:
  targetRefs: [{kind: Service, name: wallet}]
  scope: [{from: PeerIdentity}]
  routes: [{name: pay, grpc: {service: Pay, method: Do}}]
---
kind: IdempotencyPolicy
metadata: {name: trial}
spec:
  targetRefs: [{kind: Service, name: wallet, sectionName: http}]
  scope: [{from: Shared}]
  mode: Observe
  routes: [{name: all, methods: [PUT], hostnames: ["*.shop.example"]}]
