image: {registry: registry.example.com, repository: payments/hapax, tag: "1.0"}
imagePullSecrets: [{name: registry}]
istio: {revision: stable, allowPlaintext: true, authorizationPolicies: true}
operator:
  replicas: 2
  nodeSelector: {pool: system}
  tolerations: [{key: system, operator: Exists}]
proxy:
  maxWaiters: 1000000
  autoscaling: {enabled: true}
  extraEnv: [{name: OTEL_SERVICE_NAME, value: payments-hapax}]
  podLabels: {team: payments}
  podAnnotations: {traffic.sidecar.istio.io/excludeInboundPorts: "6060"}
  podSecurityContext: {runAsUser: 1000660000}
  priorityClassName: system-cluster-critical
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}}
redis:
  url: rediss+sentinel://a.example.com,b.example.com,c.example.com/payments
  minReplicas: 1
  secrets:
    username: {name: redis-user, key: username}
    password: {name: redis-user, key: password}
    ca: {name: redis-tls, key: ca.crt}
    cert: {name: redis-tls, key: tls.crt}
    key: {name: redis-tls, key: tls.key}
    sentinelUsername: {name: sentinel-user, key: username}
    sentinelPassword: {name: sentinel-user, key: password}
encryption:
  keys: {name: answers, key: keys}
tracing: {endpoint: "http://collector.monitoring:4317"}
networkPolicy: {enabled: true}
monitoring:
  serviceMonitor: {enabled: true, labels: {release: prometheus}}
  dashboard: {enabled: true}
  alerts: {enabled: true, labels: {release: prometheus}}
