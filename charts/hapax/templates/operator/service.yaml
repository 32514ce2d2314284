apiVersion: v1
kind: Service
metadata:
  {{- include "hapax.metadata" (list . "operator") | nindent 2 }}
spec:
  selector:
    {{- include "hapax.selector" "operator" | nindent 4 }}
  ports:
    - {name: http-metrics, port: 9090, targetPort: metrics}
