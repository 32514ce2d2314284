apiVersion: v1
kind: Service
metadata: {name: wallet}
spec:
  selector: {app: wallet}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: wallet}
spec:
  targetRefs: [{kind: Service, name: wallet}]
  scope: [{from: Header, name: X-User}]
  timeout: 5s
  routes:
    - name: deposit
      path: {value: /deposits}
