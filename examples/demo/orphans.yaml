# The demo removes both of these records from the DynamoDB table while EC2 is creating their volumes.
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
