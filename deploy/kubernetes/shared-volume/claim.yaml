apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: nbstream-snapshots
spec:
  accessModes: [ReadWriteMany]  # one folder for all replicas, on any node
  resources:
    requests: {storage: 10Gi}  # about 36 snapshots are kept
