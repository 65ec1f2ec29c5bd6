apiVersion: ebs-reconciler/v1
kind: Pool
metadata:
  name: team
spec:
  capacity: 100Gi
  zones: [us-east-1a]
---
apiVersion: ebs-reconciler/v1
kind: Volume
metadata:
  name: reports
spec:
  pool: team
  size: 40Gi
