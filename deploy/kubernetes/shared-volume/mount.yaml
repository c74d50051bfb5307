apiVersion: apps/v1
kind: Deployment
metadata:
  name: nbstream
spec:
  template:
    spec:
      containers:
        - name: worker
          env:
            - {name: NBSTREAM_SNAPSHOTS__LOCATION, value: /data/snapshots}
          volumeMounts:
            - {name: snapshots, mountPath: /data}
      volumes:
        - name: snapshots
          persistentVolumeClaim: {claimName: nbstream-snapshots}
