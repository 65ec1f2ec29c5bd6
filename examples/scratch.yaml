# Volumes for batch jobs. Each is deleted, with no snapshot, when its host terminates or after 12 hours.
apiVersion: ebs-reconciler/v1
kind: Pool
metadata:
  name: scratch
spec:
  capacity: 2Ti
  defaults:
    size: 100Gi
    ttl: 12h
    keepSnapshotFor: 0
---
apiVersion: ebs-reconciler/v1
kind: Volume
metadata:
  name: job-1234
spec:
  pool: scratch
  attach:
    tags: { job: "1234" }
    onHostGone: Delete
  mount:
    path: /scratch
