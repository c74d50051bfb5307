# The job is named <namespace>/nbstream.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: nbstream
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: nbstream}
  podMetricsEndpoints:
    - {port: http, interval: 15s}
