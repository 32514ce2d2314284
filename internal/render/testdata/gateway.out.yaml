---
apiVersion: v1
kind: Service
metadata:
  annotations:
    hapax.dev/target: gateway/a118bf2be055f7af7f3055f7b50085ce
    networking.istio.io/exportTo: "~"
  labels:
    app.kubernetes.io/managed-by: hapax-operator
    hapax.dev/namespace: shop
    hapax.dev/role: support
  name: hapax-d70bfd37e3d4930a296c0e4d34456642
  namespace: hapax-system
spec:
  clusterIP: None
  internalTrafficPolicy: Cluster
  ipFamilyPolicy: SingleStack
  ports:
  - name: grpc
    port: 9002
    protocol: TCP
    targetPort: 9002
  sessionAffinity: None
  type: ClusterIP
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata:
  annotations:
    hapax.dev/target: gateway/a118bf2be055f7af7f3055f7b50085ce
  labels:
    app.kubernetes.io/managed-by: hapax-operator
    hapax.dev/namespace: shop
    hapax.dev/role: support
  name: hapax-d70bfd37e3d4930a296c0e4d34456642
  namespace: hapax-system
spec:
  from:
  - group: gateway.envoyproxy.io
    kind: EnvoyExtensionPolicy
    namespace: shop
  to:
  - group: ""
    kind: Service
    name: hapax-d70bfd37e3d4930a296c0e4d34456642
  - group: ""
    kind: Service
    name: hapax-proxy
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyExtensionPolicy
metadata:
  annotations:
    hapax.dev/policies: wallet
    hapax.dev/receipts: b0bb11cf3bb8eaea
    hapax.dev/target: gateway/a118bf2be055f7af7f3055f7b50085ce
  labels:
    app.kubernetes.io/managed-by: hapax-operator
    hapax.dev/namespace: shop
    hapax.dev/role: attachment
  name: hapax-httproute-wallet-feb251b018
  namespace: shop
spec:
  extProc:
  - backendRefs:
    - group: ""
      kind: Service
      name: hapax-d70bfd37e3d4930a296c0e4d34456642
      namespace: hapax-system
      port: 9002
      weight: 0
    - group: ""
      kind: Service
      name: hapax-proxy
      namespace: hapax-system
      port: 9002
      weight: 1
    backendSettings:
      circuitBreaker:
        maxConnections: 100000
        maxParallelRequests: 100000
        maxParallelRetries: 100000
        maxPendingRequests: 100000
    failOpen: false
    messageTimeout: 30s
    metadata:
      accessibleNamespaces:
      - envoy.filters.http.jwt_authn
      writableNamespaces:
      - hapax
    processingMode:
      request:
        attributes:
        - connection.uri_san_peer_certificate
        body: FullDuplexStreamed
      response:
        attributes:
        - response.code_details
        - upstream.request_attempt_count
        body: Streamed
    statusOnError: 503
  targetRefs:
  - group: gateway.networking.k8s.io
    kind: HTTPRoute
    name: wallet
