# Code generated from charts/hapax by hack/generate.sh. DO NOT EDIT.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: hapax-operator
  namespace: "hapax-system"
  labels:
    app.kubernetes.io/name: hapax
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: "hapax"
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: hapax-proxy
  namespace: "hapax-system"
  labels:
    app.kubernetes.io/name: hapax
    app.kubernetes.io/component: proxy
    app.kubernetes.io/instance: "hapax"
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hapax-operator
  labels:
    app.kubernetes.io/name: hapax
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: "hapax"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hapax-operator}
subjects:
  - {kind: ServiceAccount, name: hapax-operator, namespace: "hapax-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hapax-operator
  namespace: "hapax-system"
  labels:
    app.kubernetes.io/name: hapax
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: "hapax"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hapax-operator}
subjects:
  - {kind: ServiceAccount, name: hapax-operator, namespace: "hapax-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hapax-proxy
  namespace: "hapax-system"
  labels:
    app.kubernetes.io/name: hapax
    app.kubernetes.io/component: proxy
    app.kubernetes.io/instance: "hapax"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hapax-proxy}
subjects:
  - {kind: ServiceAccount, name: hapax-proxy, namespace: "hapax-system"}
---
apiVersion: v1
kind: Service
metadata:
  name: hapax-operator
  namespace: "hapax-system"
  labels:
    app.kubernetes.io/name: hapax
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: "hapax"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: hapax
    app.kubernetes.io/component: operator
  ports:
    - {name: http-metrics, port: 9090, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hapax-operator
  namespace: "hapax-system"
  labels:
    app.kubernetes.io/name: hapax
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: "hapax"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: hapax
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/component: operator
        app.kubernetes.io/name: hapax
        sidecar.istio.io/inject: "false"
    spec:
      serviceAccountName: hapax-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: "hapax:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          args:
            - operator
            - --namespace=$(POD_NAMESPACE)
            - --cluster-domain=cluster.local
            - --istio-root-namespace=istio-system
            - --trust-domain=cluster.local
            - --envoy-drain=1m
            - --self-test-secret=hapax-self-test
            - --redis-secret=hapax-redis
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          ports:
            - {name: metrics, containerPort: 9090}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 3
            timeoutSeconds: 3
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 20m
              memory: 96Mi
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hapax-proxy
  namespace: "hapax-system"
  labels:
    app.kubernetes.io/name: hapax
    app.kubernetes.io/component: proxy
    app.kubernetes.io/instance: "hapax"
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: hapax
      app.kubernetes.io/component: proxy
---
apiVersion: v1
kind: Service
metadata:
  name: hapax-proxy
  namespace: "hapax-system"
  labels:
    app.kubernetes.io/name: hapax
    app.kubernetes.io/component: proxy
    app.kubernetes.io/instance: "hapax"
    app.kubernetes.io/version: "0.1.0"
    # Istio then keeps a stopping replica known to the sidecars, as draining. It gets no new requests, but the second
    # stream of a detached run that it has just claimed still finds it.
    istio.io/persistent-session: hapax
  annotations:
    # Whatever the mesh's default is, every sidecar must be able to see the proxy.
    networking.istio.io/exportTo: "*"
spec:
  selector:
    app.kubernetes.io/name: hapax
    app.kubernetes.io/component: proxy
  ports:
    - {name: grpc, port: 9002, targetPort: grpc}
    - {name: http-metrics, port: 9090, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hapax-proxy
  namespace: "hapax-system"
  labels:
    app.kubernetes.io/name: hapax
    app.kubernetes.io/component: proxy
    app.kubernetes.io/instance: "hapax"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  # The Envoys must have heard of a new replica before an old one goes.
  minReadySeconds: 5
  selector:
    matchLabels:
      app.kubernetes.io/name: hapax
      app.kubernetes.io/component: proxy
  template:
    metadata:
      labels:
        app.kubernetes.io/component: proxy
        app.kubernetes.io/name: hapax
        sidecar.istio.io/inject: "true"
      annotations:
        sidecar.istio.io/nativeSidecar: "true"
        traffic.sidecar.istio.io/excludeInboundPorts: "9090"
    spec:
      serviceAccountName: hapax-proxy
      # Longer than the drain delay, the longest wait and the longest run together. A replica goes once its runs have ended.
      terminationGracePeriodSeconds: 780
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/component: proxy
                  app.kubernetes.io/name: hapax
              topologyKey: kubernetes.io/hostname
            weight: 100
      containers:
        - name: proxy
          image: "hapax:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          args:
            - proxy
            - --listen=:9002
            - --metrics=:9090
            - --snapshots-namespace=$(POD_NAMESPACE)
            - --self-test-token-file=/etc/hapax/self-test-token
            - --lease=15s
            - --drain-delay=10s
            - --max-buffered=128Mi
            - --max-waiters=1024
            - --log-level=info
            - --log-format=json
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: GOMEMLIMIT
              value: 410MiB
            - name: HAPAX_REDIS_URL
              value: "redis://hapax-redis:6379"
            - name: HAPAX_REDIS_MIN_REPLICAS
              value: "0"
            - name: HAPAX_REDIS_TIMEOUT
              value: 1s
            - name: HAPAX_REDIS_PASSWORD_FILE
              value: /etc/hapax/redis-password
          ports:
            - {name: grpc, containerPort: 9002}
            - {name: metrics, containerPort: 9090}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 3
            timeoutSeconds: 3
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 128Mi
          volumeMounts:
            - {name: secrets, mountPath: /etc/hapax, readOnly: true}
      volumes:
        - name: secrets
          projected:
            sources:
              - secret:
                  name: hapax-self-test
                  items: [{key: token, path: self-test-token}]
              - secret:
                  name: "hapax-redis"
                  items: [{key: "password", path: redis-password}]
---
apiVersion: v1
kind: Service
metadata:
  name: hapax-redis
  namespace: "hapax-system"
  labels:
    app.kubernetes.io/name: hapax
    app.kubernetes.io/component: redis
    app.kubernetes.io/instance: "hapax"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: hapax
    app.kubernetes.io/component: redis
  ports:
    - {name: tcp-redis, port: 6379, targetPort: redis}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hapax-redis
  namespace: "hapax-system"
  labels:
    app.kubernetes.io/name: hapax
    app.kubernetes.io/component: redis
    app.kubernetes.io/instance: "hapax"
    app.kubernetes.io/version: "0.1.0"
spec:
  serviceName: hapax-redis
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: hapax
      app.kubernetes.io/component: redis
  template:
    metadata:
      labels:
        app.kubernetes.io/component: redis
        app.kubernetes.io/name: hapax
        sidecar.istio.io/inject: "true"
      annotations:
        sidecar.istio.io/nativeSidecar: "true"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        fsGroup: 999
        runAsGroup: 999
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: redis
          image: "redis:8.2-alpine"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          command:
            - sh
            - -c
            - >-
              exec redis-server --dir /data --requirepass "$(cat /etc/hapax/password)"
              --appendonly yes --appendfsync always --save ""
              --maxmemory 512mb --maxmemory-policy noeviction
          ports:
            - {name: redis, containerPort: 6379}
          # Redis answers LOADING until it has read its log. There is no liveness probe to cut that short.
          readinessProbe:
            exec:
              command: [sh, -c, 'REDISCLI_AUTH="$(cat /etc/hapax/password)" redis-cli ping | grep -q PONG']
            periodSeconds: 3
            timeoutSeconds: 3
          resources:
            limits:
              memory: 1280Mi
            requests:
              cpu: 100m
              memory: 256Mi
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: password, mountPath: /etc/hapax, readOnly: true}
      volumes:
        - name: password
          secret:
            secretName: "hapax-redis"
            items: [{key: "password", path: password}]
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 4Gi}
