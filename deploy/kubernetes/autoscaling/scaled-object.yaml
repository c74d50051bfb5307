apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: nbstream
spec:
  scaleTargetRef: {name: nbstream}
  minReplicaCount: 2  # never 0: the replicas report the lag, and learn the labels
  maxReplicaCount: 6  # replicas beyond the scoring topic's partitions get none
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 600}  # each change rebalances the group
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        # Every replica reports the whole group's lag. While none is ready, more of them would not help.
        query: >-
          max(nbstream_lag_events{job="nbstream/nbstream", stream="score"} and on (job, instance) nbstream_ready == 1)
        threshold: "50000"  # waiting events for each replica
