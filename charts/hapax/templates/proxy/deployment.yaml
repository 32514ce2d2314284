{{- $proxy := deepCopy .Values.proxy -}}
{{- $redis := .Values.redis -}}

{{- /* The operator is outside the mesh, and asks each replica on this port what it has loaded. */ -}}
{{- $excluded := list "9090" (dig "podAnnotations" "traffic.sidecar.istio.io/excludeInboundPorts" "" $proxy) | compact | join "," -}}
{{- $_ := mergeOverwrite $proxy (dict "podAnnotations" (dict "traffic.sidecar.istio.io/excludeInboundPorts" $excluded)) -}}

{{- if not $proxy.affinity -}}
  {{- $term := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" (include "hapax.selector" "proxy" | fromYaml)) -}}
  {{- $_ := set $proxy "affinity" (dict "podAntiAffinity" (dict "preferredDuringSchedulingIgnoredDuringExecution" (list (dict "weight" 100 "podAffinityTerm" $term)))) -}}
{{- end -}}

{{- /* Variables rather than flags, so that `kubectl exec` finds Redis too. */ -}}
{{- $files := dict -}}
{{- range $name, $secret := dict
  "redis-username" $redis.secrets.username
  "redis-password" (include "hapax.redis.password" . | fromYaml)
  "redis-ca" $redis.secrets.ca
  "redis-cert" $redis.secrets.cert
  "redis-key" $redis.secrets.key
  "redis-sentinel-username" $redis.secrets.sentinelUsername
  "redis-sentinel-password" $redis.secrets.sentinelPassword
  "encryption-keys" .Values.encryption.keys -}}
  {{- if $secret }}{{ $_ := set $files $name $secret }}{{ end -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hapax.metadata" (list . "proxy") | nindent 2 }}
spec:
  {{- if not $proxy.autoscaling.enabled }}
  replicas: {{ $proxy.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  # The Envoys must have heard of a new replica before an old one goes.
  minReadySeconds: 5
  selector:
    matchLabels:
      {{- include "hapax.selector" "proxy" | nindent 6 }}
  template:
    metadata:
      {{- include "hapax.podMetadata" (list . "proxy" $proxy true) | nindent 6 }}
    spec:
      serviceAccountName: hapax-proxy
      # Longer than the drain delay, the longest wait and the longest run together. A replica goes once its runs have ended.
      terminationGracePeriodSeconds: 780
      {{- include "hapax.podSpec" (list . $proxy) | nindent 6 }}
      containers:
        - name: proxy
          {{- include "hapax.container" (list . .Values.image) | nindent 10 }}
          args:
            - proxy
            - --listen=:9002
            - --metrics=:9090
            - --snapshots-namespace=$(POD_NAMESPACE)
            - --self-test-token-file=/etc/hapax/self-test-token
            - --lease={{ $proxy.lease }}
            - --drain-delay={{ $proxy.drainDelay }}
            - --max-buffered={{ $proxy.maxBuffered }}
            - --max-waiters={{ int $proxy.maxWaiters }}
            - --log-level={{ $proxy.logLevel }}
            - --log-format={{ $proxy.logFormat }}
          env:
            {{- include "hapax.namespaceVariable" . | nindent 12 }}
            - name: GOMEMLIMIT
              value: {{ $proxy.goMemLimit }}
            - name: HAPAX_REDIS_URL
              {{- with $redis.secrets.url }}
              valueFrom:
                secretKeyRef: {{ toJson . }}
              {{- else }}
              value: {{ $redis.url | default "redis://hapax-redis:6379" | quote }}
              {{- end }}
            - name: HAPAX_REDIS_MIN_REPLICAS
              value: {{ $redis.minReplicas | quote }}
            - name: HAPAX_REDIS_TIMEOUT
              value: {{ $redis.timeout }}
            {{- range $name, $_ := $files }}
            - name: HAPAX_{{ $name | upper | replace "-" "_" }}_FILE
              value: /etc/hapax/{{ $name }}
            {{- end }}
            {{- if .Values.tracing.endpoint }}
            - name: OTEL_EXPORTER_OTLP_ENDPOINT
              value: {{ .Values.tracing.endpoint | quote }}
            - name: OTEL_TRACES_SAMPLER
              value: parentbased_traceidratio
            - name: OTEL_TRACES_SAMPLER_ARG
              value: {{ .Values.tracing.sampleRatio | quote }}
            {{- end }}
            {{- with $proxy.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 9002}
            - {name: metrics, containerPort: 9090}
          {{- include "hapax.probes" . | nindent 10 }}
          resources:
            {{- toYaml $proxy.resources | nindent 12 }}
          volumeMounts:
            - {name: secrets, mountPath: /etc/hapax, readOnly: true}
      volumes:
        - name: secrets
          projected:
            sources:
              - secret:
                  name: hapax-self-test
                  items: [{key: token, path: self-test-token}]
              {{- range $name, $secret := $files }}
              - secret:
                  name: {{ $secret.name | quote }}
                  items: [{key: {{ $secret.key | quote }}, path: {{ $name }}}]
              {{- end }}
