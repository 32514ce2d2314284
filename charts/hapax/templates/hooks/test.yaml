{{- $settings := include "hapax.hookSettings" . | fromYaml -}}
{{- $_ := mergeOverwrite $settings (dict "podAnnotations" (dict "helm.sh/hook" "test" "helm.sh/hook-output-log-policy" "hook-failed")) -}}
apiVersion: v1
kind: Pod
metadata:
  name: hapax-test
  namespace: {{ .Release.Namespace | quote }}
  {{- include "hapax.podMetadata" (list . "test" $settings true) | nindent 2 }}
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  {{- include "hapax.podSpec" (list . $settings) | nindent 2 }}
  containers:
    - name: test
      {{- include "hapax.container" (list . .Values.image) | nindent 6 }}
      args: [hook, test, --proxy=hapax-proxy:9002, --token-file=/etc/hapax/token]
      resources:
        {{- toYaml $settings.resources | nindent 8 }}
      volumeMounts:
        - {name: token, mountPath: /etc/hapax, readOnly: true}
  volumes:
    - name: token
      secret: {secretName: hapax-self-test}
