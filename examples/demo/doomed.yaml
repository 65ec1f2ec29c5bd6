# The demo disables this key. EC2 accepts the create, and the volume then vanishes.
apiVersion: ebs-reconciler/v1
kind: Volume
metadata:
  name: doomed
spec:
  pool: team
  size: 50Gi
  kmsKeyId: alias/retired
  giveUpAfter: 1m
