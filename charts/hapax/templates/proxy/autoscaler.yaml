{{- $autoscaling := .Values.proxy.autoscaling -}}
{{- if $autoscaling.enabled -}}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "hapax.metadata" (list . "proxy") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: hapax-proxy}
  minReplicas: {{ $autoscaling.minReplicas }}
  maxReplicas: {{ $autoscaling.maxReplicas }}
  metrics:
    - type: ContainerResource
      containerResource:
        name: cpu
        container: proxy
        target: {type: Utilization, averageUtilization: {{ $autoscaling.targetCPUUtilization }}}
{{- end }}
