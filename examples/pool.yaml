# The volumes in this pool may use 1 TiB in total. If a new volume or a larger size would exceed that, the request
# waits until the pool has room.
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
