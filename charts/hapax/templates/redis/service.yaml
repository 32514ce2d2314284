{{- if include "hapax.redis.bundled" . -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "hapax.metadata" (list . "redis") | nindent 2 }}
spec:
  selector:
    {{- include "hapax.selector" "redis" | nindent 4 }}
  ports:
    - {name: tcp-redis, port: 6379, targetPort: redis}
{{- end }}
