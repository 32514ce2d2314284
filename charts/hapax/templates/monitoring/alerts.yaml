{{- $alerts := .Values.monitoring.alerts -}}
{{- if $alerts.enabled -}}
{{- $rules := list -}}
{{- range $rule := .Files.Get "files/alerts.yaml" | fromYamlArray -}}
  {{- $settings := get $alerts.rules $rule.alert | default dict -}}
  {{- if $settings.enabled -}}
    {{- $_ := set $rule "labels" (dict "severity" $settings.severity) -}}
    {{- $_ := set $rule.annotations "runbook_url" (printf "%s#%s" $alerts.runbookURL (lower $rule.alert)) -}}
    {{- $rules = append $rules $rule -}}
  {{- end -}}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "hapax.metadata" (list . "alerts") | nindent 2 }}
    {{- with $alerts.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    - name: hapax
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}
