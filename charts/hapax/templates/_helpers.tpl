{{/* Names are fixed, since a cluster has one installation. Most helpers take (list ROOT COMPONENT ...). */}}

{{- define "hapax.selector" -}}
app.kubernetes.io/name: hapax
app.kubernetes.io/component: {{ . }}
{{- end }}

{{- define "hapax.labels" -}}
{{- $root := index . 0 -}}
{{ include "hapax.selector" (index . 1) }}
app.kubernetes.io/instance: {{ $root.Release.Name | quote }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{/* It ends with the labels, so that the caller can add more. */}}
{{- define "hapax.metadata" -}}
name: hapax-{{ index . 1 }}
namespace: {{ (index . 0).Release.Namespace | quote }}
labels:
  {{- include "hapax.labels" . | nindent 2 }}
{{- end }}

{{/* (list ROOT IMAGE): what every container has. */}}
{{- define "hapax.container" -}}
{{- $image := index . 1 -}}
{{- $name := list $image.registry $image.repository | compact | join "/" -}}
{{- if $image.digest -}}
image: {{ printf "%s@%s" $name $image.digest | quote }}
{{- else -}}
image: {{ printf "%s:%s" $name ($image.tag | default (index . 0).Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* (list ROOT COMPONENT SETTINGS IN-MESH): a pod's labels and annotations. The version is left out, so that an upgrade does not restart Redis. */}}
{{- define "hapax.podMetadata" -}}
{{- $istio := (index . 0).Values.istio -}}
{{- $settings := index . 2 -}}
{{- $inject := and (index . 3) $istio.inject -}}
{{- $labels := include "hapax.selector" (index . 1) | fromYaml -}}
{{- $_ := set $labels "sidecar.istio.io/inject" (toString $inject) -}}
{{- $annotations := dict -}}
{{- if $inject -}}
  {{- with $istio.revision }}{{ $_ := set $labels "istio.io/rev" . }}{{ end -}}
  {{- /* A native sidecar outlives the proxy's drain, and lets the test's pod end. */ -}}
  {{- $_ := set $annotations "sidecar.istio.io/nativeSidecar" "true" -}}
{{- end -}}
labels:
  {{- merge $labels ($settings.podLabels | default dict) | toYaml | nindent 2 }}
{{- with merge $annotations ($settings.podAnnotations | default dict) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* (list ROOT SETTINGS): what every pod's spec has. */}}
{{- define "hapax.podSpec" -}}
{{- $settings := index . 1 -}}
{{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") -}}
enableServiceLinks: false
securityContext:
  {{- mergeOverwrite $restricted ($settings.podSecurityContext | default dict) | toYaml | nindent 2 }}
{{- with (index . 0).Values.imagePullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
{{- with get $settings $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* The pod settings of the hooks. */}}
{{- define "hapax.hookSettings" -}}
{{ pick .Values.operator "podLabels" "podAnnotations" "podSecurityContext" "nodeSelector" "tolerations" | toYaml }}
resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 128Mi}
{{- end }}

{{- define "hapax.probes" -}}
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  periodSeconds: 3
  timeoutSeconds: 3
{{- end }}

{{- define "hapax.namespaceVariable" -}}
- name: POD_NAMESPACE
  valueFrom:
    fieldRef: {fieldPath: metadata.namespace}
{{- end }}

{{/* Not empty if the chart runs Redis. */}}
{{- define "hapax.redis.bundled" -}}
{{ if not (or .Values.redis.url .Values.redis.secrets.url) }}true{{ end }}
{{- end }}

{{/* The Secret and key with Redis's password, if there is one. */}}
{{- define "hapax.redis.password" -}}
{{- if .Values.redis.secrets.password -}}
{{ toYaml .Values.redis.secrets.password }}
{{- else if include "hapax.redis.bundled" . -}}
{name: hapax-redis, key: password}
{{- end -}}
{{- end }}
