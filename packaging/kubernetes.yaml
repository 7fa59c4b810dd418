# One pipeline, with a standby on another node. First push the Dockerfile's image, name it below, and run:
#   kubectl create secret generic tailrace-shop --from-literal=DB_PASSWORD=...
# One of the alert rules expects Prometheus to scrape these pods in a job named tailrace.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tailrace-shop
data:
  tailrace.yaml: |
    name: shop
    source:
      type: postgres
      host: postgres
      user: cdc
      password: ${DB_PASSWORD}
      database: shop
    sink:
      brokers: kafka:9092
    http:
      listen: 0.0.0.0:8742
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tailrace-shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: tailrace, pipeline: shop}
  template:
    metadata:
      labels: {app: tailrace, pipeline: shop}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8742"}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: tailrace, pipeline: shop}
      containers:
        - name: tailrace
          image: tailrace:0.1.0
          args: [run, --standby, --log-format=json, /etc/tailrace/tailrace.yaml]
          envFrom:
            - secretRef: {name: tailrace-shop}
          ports:
            - {name: http, containerPort: 8742}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/tailrace, readOnly: true}
            - {name: tmp, mountPath: /tmp} # verify and repairs sort here.
      volumes:
        - name: config
          configMap: {name: tailrace-shop}
        - name: tmp
          emptyDir: {}
