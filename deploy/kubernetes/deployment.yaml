apiVersion: apps/v1
kind: Deployment
metadata:
  name: nbstream
spec:
  # No `replicas`: each apply would undo the autoscaler's choice.
  selector:
    matchLabels: {app.kubernetes.io/name: nbstream}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}  # an old replica scores until a new one has caught up
  progressDeadlineSeconds: 3600  # a long replay is progress
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nbstream
        # azure.workload.identity/use: "true"  # for Azure's workload identity, with service-account.yaml's annotation
    spec:
      serviceAccountName: nbstream
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60  # a clean stop takes up to 45 s while Kafka is away
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: nbstream}
      containers:
        - name: worker
          image: nbstream
          args: [run, --config, /etc/nbstream/nbstream.toml]
          envFrom:
            - secretRef: {name: nbstream, optional: true}
          ports:
            - {name: http, containerPort: 9464}
          # /healthz answers 200 during a replay and while Kafka is away, so neither restarts anything.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          # /readyz, except that waiting for the first labels counts as ready.
          readinessProbe:
            exec: {command: [probe, ready]}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: settings, mountPath: /etc/nbstream, readOnly: true}
            - {name: secret-files, mountPath: /etc/nbstream-secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: nbstream}
        - name: secret-files
          secret: {secretName: nbstream-files, optional: true}
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
