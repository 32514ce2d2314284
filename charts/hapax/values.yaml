# No image is published: build one with `make image` or `make push`.
image:
  registry: ""
  repository: hapax
  # Default: the chart's appVersion.
  tag: ""
  # sha256:... It is used instead of the tag.
  digest: ""
  pullPolicy: IfNotPresent
# As in a pod: [{name: SECRET}].
imagePullSecrets: []

clusterDomain: cluster.local

crd:
  # The CRD is upgraded with the chart, and stays after an uninstall.
  install: true

# The defaults do not need Istio to be there. The last two switches need its CRDs.
istio:
  # Give the proxy, the bundled Redis and `helm test` a sidecar, so that their traffic is mTLS.
  inject: true
  # The revision or tag that injects them, if there is no default one.
  revision: ""
  rootNamespace: istio-system
  trustDomain: cluster.local
  # Let callers from outside a STRICT mesh, as Envoy Gateway is, reach the proxy.
  allowPlaintext: false
  # For a mesh that denies by default: let Envoys reach the proxy, and only the proxy reach the bundled Redis.
  authorizationPolicies: false

operator:
  replicas: 1
  # How long Envoy keeps old connections after a change. Istio's default is 45s, and Envoy Gateway's 60s.
  envoyDrain: 1m
  resources:
    requests: {cpu: 20m, memory: 96Mi}
    limits: {memory: 512Mi}
  # Every component takes these pod settings. The hooks' pods are scheduled as the operator's are.
  podLabels: {}
  podAnnotations: {}
  podSecurityContext: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []

proxy:
  replicas: 2
  # How long a dead replica's keys answer 409 before their outcome counts as unknown.
  lease: 15s
  # How long a stopping replica still takes new requests, while the Envoys learn that it is going.
  drainDelay: 10s
  # Past either limit, a replica answers `overloaded` before it claims a key.
  maxBuffered: 128Mi
  maxWaiters: 1024
  logLevel: info
  logFormat: json
  # Keep it at about 80% of the memory limit, and at least twice maxBuffered.
  goMemLimit: 410MiB
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}
  # As in a container.
  extraEnv: []
  disruptionBudget:
    enabled: true
    maxUnavailable: 1
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 10
    # Of the proxy container's CPU request.
    targetCPUUtilization: 80
  # Replicas prefer different nodes, unless `affinity` is set.

redis:
  # Your own Redis or Valkey. With no URL here or in `secrets`, the chart runs one. Write rediss for TLS.
  #   redis://HOST:6379/0
  #   redis+sentinel://HOST1,HOST2,HOST3/PRIMARY
  #   redis+cluster://HOST1,HOST2
  url: ""
  # Each is {name: SECRET, key: KEY}, in the release's namespace.
  # The URL and the Sentinels' credentials are read at start. The others may rotate.
  secrets:
    url: {}
    username: {}
    # The bundled Redis takes this one too, and reads it at start. Default: one that the operator makes.
    password: {}
    # A private CA, and a client certificate with its key, in PEM.
    ca: {}
    cert: {}
    key: {}
    sentinelUsername: {}
    sentinelPassword: {}
  # How many replicas must acknowledge a claim before its request runs.
  minReplicas: 0
  # The limit on each step in Redis.
  timeout: 1s

  # One pod with no replica. While it is down, protected routes get what their `onUnavailable` says.
  bundled:
    image:
      registry: ""
      repository: redis
      tag: 8.2-alpine
      digest: ""
      pullPolicy: IfNotPresent
    # When it is full, new keys get 503 and nothing is evicted. Rewriting the log can take as much memory again.
    maxMemory: 512mb
    # With `everysec`, a power loss forgets the last second's claims, whose requests can then run again.
    appendFsync: always
    persistence:
      # Without a volume, every key is forgotten when the pod is replaced.
      enabled: true
      size: 4Gi
      # Default: the cluster's default class.
      storageClass: ""
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 1280Mi}

encryption:
  # {name: SECRET, key: KEY}, holding lines of ID:BASE64 with 32 bytes each. The first encrypts stored answers.
  keys: {}

# Any other OTEL_* variable goes in proxy.extraEnv.
tracing:
  # An OTLP/gRPC collector, such as http://otel-collector.monitoring:4317. Tracing is off without one.
  endpoint: ""
  # The share of requests to trace, of those that come with no decision of their own.
  sampleRatio: 0.01

# Limits who may connect to Hapax's pods. Redis then takes only the proxy.
networkPolicy:
  enabled: false
  # The pods whose Envoy calls the proxy, as NetworkPolicy peers.
  envoysFrom:
    - namespaceSelector: {}
  # The pods that read metrics.
  metricsFrom:
    - namespaceSelector: {}

monitoring:
  # This and the alerts need the Prometheus Operator's CRDs.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
  alerts:
    enabled: false
    labels: {}
    # Where your people can read docs/runbooks.md.
    runbookURL: docs/runbooks.md
    rules:
      HapaxOutcomeUnknown: {enabled: true, severity: critical}
      HapaxStoreFailing: {enabled: true, severity: critical}
      HapaxProxyDown: {enabled: true, severity: critical}
      HapaxRequestsUnprotected: {enabled: true, severity: warning}
      HapaxStoreMayEvict: {enabled: true, severity: warning}
      HapaxPolicyNotReady: {enabled: true, severity: warning}
