---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hapax-proxy
  namespace: hapax-system
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - list
  - watch
