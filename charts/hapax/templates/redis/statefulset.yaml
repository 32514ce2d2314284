{{- if include "hapax.redis.bundled" . -}}
{{- $redis := deepCopy .Values.redis.bundled -}}
{{- $password := include "hapax.redis.password" . | fromYaml -}}
{{- /* Redis's image starts as root, so this pod alone names a user, except on OpenShift, which assigns one. */ -}}
{{- if not (.Capabilities.APIVersions.Has "security.openshift.io/v1") -}}
  {{- $_ := merge $redis (dict "podSecurityContext" (dict "runAsUser" 999 "runAsGroup" 999 "fsGroup" 999)) -}}
{{- end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "hapax.metadata" (list . "redis") | nindent 2 }}
spec:
  serviceName: hapax-redis
  replicas: 1
  selector:
    matchLabels:
      {{- include "hapax.selector" "redis" | nindent 6 }}
  template:
    metadata:
      {{- include "hapax.podMetadata" (list . "redis" $redis true) | nindent 6 }}
    spec:
      automountServiceAccountToken: false
      {{- include "hapax.podSpec" (list . $redis) | nindent 6 }}
      containers:
        - name: redis
          {{- include "hapax.container" (list . $redis.image) | nindent 10 }}
          command:
            - sh
            - -c
            - >-
              exec redis-server --dir /data --requirepass "$(cat /etc/hapax/password)"
              --appendonly yes --appendfsync {{ $redis.appendFsync }} --save ""
              --maxmemory {{ $redis.maxMemory }} --maxmemory-policy noeviction
          ports:
            - {name: redis, containerPort: 6379}
          # Redis answers LOADING until it has read its log. There is no liveness probe to cut that short.
          readinessProbe:
            exec:
              command: [sh, -c, 'REDISCLI_AUTH="$(cat /etc/hapax/password)" redis-cli ping | grep -q PONG']
            periodSeconds: 3
            timeoutSeconds: 3
          resources:
            {{- toYaml $redis.resources | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: password, mountPath: /etc/hapax, readOnly: true}
      volumes:
        - name: password
          secret:
            secretName: {{ $password.name | quote }}
            items: [{key: {{ $password.key | quote }}, path: password}]
  {{- if not $redis.persistence.enabled }}
        - name: data
          emptyDir: {}
  {{- else }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $redis.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $redis.persistence.size }}}
  {{- end }}
{{- end }}
