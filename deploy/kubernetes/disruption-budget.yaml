apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nbstream
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow  # no replica is ready while Kafka is away, and nodes must still drain
  selector:
    matchLabels: {app.kubernetes.io/name: nbstream}
