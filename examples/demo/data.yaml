apiVersion: ebs-reconciler/v1
kind: Volume
metadata:
  name: data
spec:
  size: 10Gi
  zone: us-east-1a
