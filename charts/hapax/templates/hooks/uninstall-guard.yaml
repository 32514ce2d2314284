{{- $settings := include "hapax.hookSettings" . | fromYaml -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "hapax.metadata" (list . "uninstall-guard") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  template:
    metadata:
      {{- include "hapax.podMetadata" (list . "uninstall-guard" $settings false) | nindent 6 }}
    spec:
      restartPolicy: Never
      serviceAccountName: hapax-operator
      {{- include "hapax.podSpec" (list . $settings) | nindent 6 }}
      containers:
        - name: guard
          {{- include "hapax.container" (list . .Values.image) | nindent 10 }}
          args: [hook, uninstall, {{ printf "--namespace=%s" .Release.Namespace }}]
          resources:
            {{- toYaml $settings.resources | nindent 12 }}
