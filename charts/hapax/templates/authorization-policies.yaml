{{- /* (list ROOT COMPONENT): a policy up to its rules. */ -}}
{{- define "hapax.authorizationPolicy" -}}
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  {{- include "hapax.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "hapax.selector" (index . 1) | nindent 6 }}
  action: ALLOW
{{- end -}}

{{- if .Values.istio.authorizationPolicies -}}
{{ include "hapax.authorizationPolicy" (list . "proxy") }}
  # Any workload may be given a policy, and the proxy checks each stream's token.
  rules:
    - to: [{operation: {ports: ["9002"]}}]
{{- if include "hapax.redis.bundled" . }}
---
{{ include "hapax.authorizationPolicy" (list . "redis") }}
  rules:
    - from: [{source: {principals: [{{ printf "%s/ns/%s/sa/hapax-proxy" .Values.istio.trustDomain .Release.Namespace | quote }}]}}]
{{- end }}
{{- end }}
