# Temporary volumes for batch jobs. Each volume is deleted when its host terminates or after 12 hours, whichever
# comes first. No final snapshot is taken.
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
