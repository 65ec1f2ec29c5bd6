# One encrypted gp3 volume, which is not attached yet. To attach it, run: ebsctl attach data --instance ID
apiVersion: ebs-reconciler/v1
kind: Volume
metadata:
  name: data
  labels:
    team: payments
spec:
  size: 20Gi
  zone: us-east-1a
  tags:
    cost-center: "4200"
