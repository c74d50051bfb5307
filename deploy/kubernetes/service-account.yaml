# Annotate this to reach the bucket through your cloud's workload identity, without keys.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nbstream
automountServiceAccountToken: false
