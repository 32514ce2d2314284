{{- if .Values.istio.allowPlaintext -}}
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata:
  {{- include "hapax.metadata" (list . "proxy") | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "hapax.selector" "proxy" | nindent 6 }}
  portLevelMtls:
    "9002": {mode: PERMISSIVE}
{{- end }}
