# You can apply a Kubernetes PersistentVolumeClaim without changing it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: claim
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 3Gi
