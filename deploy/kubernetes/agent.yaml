apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: jobwatch-agent
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: jobwatch-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: jobwatch-agent}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8888"}
    spec:
      priorityClassName: jobwatch
      automountServiceAccountToken: false
      # Otherwise Kubernetes would add JOBWATCH_… variables of its own.
      enableServiceLinks: false
      # Game nodes are often tainted, and each needs its agent.
      tolerations: [{operator: Exists}]
      nodeSelector: {kubernetes.io/os: linux}
      containers:
        - name: agent
          image: jobwatch
          args:
            - --config=/etc/jobwatch/config/agent.yaml
            # By default the collector's own metrics are on localhost, where Prometheus cannot reach them.
            - >-
              --config=yaml:service::telemetry::metrics::readers: [{pull: {exporter: {prometheus: {host: "${env:POD_IP}",
              port: 8888, without_scope_info: true, without_units: true, without_type_suffix: true}}}}]
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: JOBWATCH_NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            # Near the limit below, Go collects garbage sooner. Change the two together.
            - {name: GOMEMLIMIT, value: 440MiB}
            - {name: GAME_LOGS, value: "/var/log/pods/*/*/*.log"}
            - {name: JOBWATCH_GATEWAY, value: "jobwatch-gateway.jobwatch.svc:4319"}
            - {name: JOBWATCH_OTLP, value: "0.0.0.0:4318"}
            - {name: JOBWATCH_CHECKIN, value: "0.0.0.0:8471"}
            - {name: JOBWATCH_PING_KEY, valueFrom: {secretKeyRef: {name: jobwatch, key: ping-key}}}
            - {name: JOBWATCH_PLAYER_KEY, valueFrom: {secretKeyRef: {name: jobwatch, key: player-key}}}
            - {name: JOBWATCH_FLEET_TOKEN, valueFrom: {secretKeyRef: {name: jobwatch, key: fleet-token}}}
          ports:
            - {name: otlp, containerPort: 4318}
            - {name: checkin, containerPort: 8471}
            - {name: metrics, containerPort: 8888}
          readinessProbe:
            tcpSocket: {port: otlp}
            periodSeconds: 2
          resources:
            requests: {cpu: 20m, memory: 96Mi}
            limits: {memory: 512Mi}
          securityContext:
            # Kubernetes makes a hostPath for root alone, and fsGroup does not apply to it.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/jobwatch/config, readOnly: true}
            - {name: tls, mountPath: /etc/jobwatch/tls, readOnly: true}
            - {name: data, mountPath: /var/lib/jobwatch}
            - {name: logs, mountPath: /var/log/pods, readOnly: true}
      volumes:
        - name: config
          configMap: {name: jobwatch}
        - name: tls
          secret: {secretName: jobwatch-tls, items: [{key: ca.pem, path: ca.pem}]}
        # What the gateway has not yet accepted must outlive the pod.
        - name: data
          hostPath: {path: /var/lib/jobwatch-agent, type: DirectoryOrCreate}
        - name: logs
          hostPath: {path: /var/log/pods}
---
apiVersion: v1
kind: Service
metadata:
  name: jobwatch-agent
spec:
  selector: {app.kubernetes.io/name: jobwatch-agent}
  # A game reaches the agent on its own node.
  internalTrafficPolicy: Local
  ports:
    - {name: otlp, port: 4318}
    - {name: checkin, port: 8471}
