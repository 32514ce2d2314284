{{- /* (list ROOT COMPONENT): a policy up to its rules. */ -}}
{{- define "hapax.networkPolicy" -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "hapax.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "hapax.selector" (index . 1) | nindent 6 }}
  policyTypes: [Ingress]
{{- end -}}

{{- define "hapax.peer" -}}
- podSelector:
    matchLabels:
      {{- include "hapax.selector" . | nindent 6 }}
{{- end -}}

{{- $policy := .Values.networkPolicy -}}
{{- if $policy.enabled -}}
{{ include "hapax.networkPolicy" (list . "proxy") }}
  ingress:
    - ports: [{port: 9002}]
      from:
        {{- include "hapax.peer" "test" | nindent 8 }}
        {{- toYaml $policy.envoysFrom | nindent 8 }}
    - ports: [{port: 9090}]
      from:
        {{- include "hapax.peer" "operator" | nindent 8 }}
        {{- with $policy.metricsFrom }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
{{ include "hapax.networkPolicy" (list . "operator") }}
  {{- /* A rule with no peers would admit everyone. */}}
  {{- with $policy.metricsFrom }}
  ingress:
    - ports: [{port: 9090}]
      from:
        {{- toYaml . | nindent 8 }}
  {{- end }}
{{- if include "hapax.redis.bundled" . }}
---
{{ include "hapax.networkPolicy" (list . "redis") }}
  ingress:
    - ports: [{port: 6379}]
      from:
        {{- include "hapax.peer" "proxy" | nindent 8 }}
{{- end }}
{{- end }}
