# Every node must see the same data sets and runs. With s3:// URIs, this claim isn't needed.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: pt2pc-shared
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 200Gi
