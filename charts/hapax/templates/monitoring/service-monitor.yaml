{{- $monitor := .Values.monitoring.serviceMonitor -}}
{{- if $monitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "hapax.metadata" (list . "metrics") | nindent 2 }}
    {{- with $monitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: hapax
  endpoints:
    - port: http-metrics
      interval: {{ $monitor.interval }}
      # The operator's `namespace` label is the policy's.
      honorLabels: true
{{- end }}
