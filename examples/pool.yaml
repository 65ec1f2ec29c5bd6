# A budget of 1 TiB. A volume or a growth that does not fit waits until space is free.
apiVersion: ebs-reconciler/v1
kind: Pool
metadata:
  name: fast
spec:
  capacity: 1Ti
  zones: [us-east-1a, us-east-1b]
  defaults:
    type: gp3
    iops: 6000
    throughput: 250
---
apiVersion: ebs-reconciler/v1
kind: Volume
metadata:
  name: search-index
spec:
  pool: fast
  size: 200Gi
