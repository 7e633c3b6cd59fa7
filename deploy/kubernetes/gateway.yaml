# Only the pod that holds the lease opens its port, so only it is ready and gets the Service's
# traffic. The standby is never ready: give this no liveness probe and no PodDisruptionBudget.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: jobwatch-gateway
spec:
  replicas: 2
  # A new pod cannot become ready while an old one holds the lease, so the rollout must not wait
  # for that. Agents keep what they have until the new owner is up.
  strategy:
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 100%}
  progressDeadlineSeconds: 2147483647 # none
  selector:
    matchLabels: {app.kubernetes.io/name: jobwatch-gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: jobwatch-gateway}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8888"}
    spec:
      priorityClassName: jobwatch
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: jobwatch-gateway}
      containers:
        - name: gateway
          image: jobwatch
          args:
            - --config=/etc/jobwatch/config/gateway.yaml
            # PostgreSQL takes the place of the example's file_storage.
            - --set=extensions.postgres_storage.dsn=${env:JOBWATCH_DSN}
            - --set=service.extensions=[alert_console, bearertokenauth, postgres_storage]
            # By default the collector's own metrics are on localhost, where Prometheus cannot reach them.
            - >-
              --config=yaml:service::telemetry::metrics::readers: [{pull: {exporter: {prometheus: {host: "${env:POD_IP}",
              port: 8888, without_scope_info: true, without_units: true, without_type_suffix: true}}}}]
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            # Near the limit below, Go collects garbage sooner. Change the two together.
            - {name: GOMEMLIMIT, value: 900MiB}
            - {name: JOBWATCH_LISTEN, value: "0.0.0.0:4319"}
            - {name: JOBWATCH_DSN, valueFrom: {secretKeyRef: {name: jobwatch, key: dsn}}}
            - {name: ALERT_WEBHOOK, valueFrom: {secretKeyRef: {name: jobwatch, key: webhook}}}
            - {name: JOBWATCH_PLAYER_KEY, valueFrom: {secretKeyRef: {name: jobwatch, key: player-key}}}
            - {name: JOBWATCH_FLEET_TOKEN, valueFrom: {secretKeyRef: {name: jobwatch, key: fleet-token}}}
          ports:
            - {name: otlp, containerPort: 4319}
            - {name: metrics, containerPort: 8888}
          readinessProbe:
            tcpSocket: {port: otlp}
            periodSeconds: 1
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1024Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/jobwatch/config, readOnly: true}
            - {name: tls, mountPath: /etc/jobwatch/tls, readOnly: true}
      volumes:
        - name: config
          configMap: {name: jobwatch}
        - name: tls
          secret: {secretName: jobwatch-tls}
---
apiVersion: v1
kind: Service
metadata:
  name: jobwatch-gateway
spec:
  selector: {app.kubernetes.io/name: jobwatch-gateway}
  ports:
    - {name: otlp, port: 4319}
