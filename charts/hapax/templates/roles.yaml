{{- range $component := list "operator" "proxy" }}
{{- range $.Files.Get (printf "files/generated/%s_role.yaml" $component) | trimPrefix "---\n" | splitList "\n---\n" }}
{{- $role := fromYaml . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role.kind }}
metadata:
  name: {{ $role.metadata.name }}
  {{- if eq $role.kind "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- include "hapax.labels" (list $ $component) | nindent 4 }}
rules:
  {{- toYaml $role.rules | nindent 2 }}
{{- end }}
{{- end }}
