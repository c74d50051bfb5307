# Annotate this to reach the bucket through your cloud's workload identity, without keys.
# On Azure the pod also needs a label: see deployment.yaml.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nbstream
automountServiceAccountToken: false
