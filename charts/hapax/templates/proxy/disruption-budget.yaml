{{- if .Values.proxy.disruptionBudget.enabled -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "hapax.metadata" (list . "proxy") | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.proxy.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "hapax.selector" "proxy" | nindent 6 }}
{{- end }}
