# The demo removes both records from the table while their volumes are being created.
apiVersion: ebs-reconciler/v1
kind: Volume
metadata:
  name: wanted
spec:
  size: 50Gi
  tags: { team: analytics }
---
apiVersion: ebs-reconciler/v1
kind: Volume
metadata:
  name: unwanted
spec:
  size: 500Gi
  tags: { team: analytics }
