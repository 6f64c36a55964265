apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: dibs-data
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
