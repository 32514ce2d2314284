{{- $operator := .Values.operator -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hapax.metadata" (list . "operator") | nindent 2 }}
spec:
  replicas: {{ $operator.replicas }}
  selector:
    matchLabels:
      {{- include "hapax.selector" "operator" | nindent 6 }}
  template:
    metadata:
      {{- include "hapax.podMetadata" (list . "operator" $operator false) | nindent 6 }}
    spec:
      serviceAccountName: hapax-operator
      {{- include "hapax.podSpec" (list . $operator) | nindent 6 }}
      containers:
        - name: operator
          {{- include "hapax.container" (list . .Values.image) | nindent 10 }}
          args:
            - operator
            - --namespace=$(POD_NAMESPACE)
            - --cluster-domain={{ .Values.clusterDomain }}
            - --istio-root-namespace={{ .Values.istio.rootNamespace }}
            - --trust-domain={{ .Values.istio.trustDomain }}
            - --envoy-drain={{ $operator.envoyDrain }}
            - --self-test-secret=hapax-self-test
            {{- if and (include "hapax.redis.bundled" .) (not .Values.redis.secrets.password) }}
            - --redis-secret=hapax-redis
            {{- end }}
          env:
            {{- include "hapax.namespaceVariable" . | nindent 12 }}
          ports:
            - {name: metrics, containerPort: 9090}
          {{- include "hapax.probes" . | nindent 10 }}
          resources:
            {{- toYaml $operator.resources | nindent 12 }}
