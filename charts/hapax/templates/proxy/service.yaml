apiVersion: v1
kind: Service
metadata:
  {{- include "hapax.metadata" (list . "proxy") | nindent 2 }}
    # Istio then keeps a stopping replica known to the sidecars, as draining. It gets no new requests, but the second
    # stream of a detached run that it has just claimed still finds it.
    istio.io/persistent-session: hapax
  annotations:
    # Whatever the mesh's default is, every sidecar must be able to see the proxy.
    networking.istio.io/exportTo: "*"
spec:
  selector:
    {{- include "hapax.selector" "proxy" | nindent 4 }}
  ports:
    - {name: grpc, port: 9002, targetPort: grpc}
    - {name: http-metrics, port: 9090, targetPort: metrics}
