{{- range $component := list "operator" "proxy" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "hapax.metadata" (list $ $component) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "hapax.metadata" (list $ $component) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hapax-{{ $component }}}
subjects:
  - {kind: ServiceAccount, name: hapax-{{ $component }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hapax-operator
  labels:
    {{- include "hapax.labels" (list . "operator") | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hapax-operator}
subjects:
  - {kind: ServiceAccount, name: hapax-operator, namespace: {{ .Release.Namespace | quote }}}
