# The demo disables the KMS key below. EC2 accepts CreateVolume, and then deletes the new volume.
apiVersion: ebs-reconciler/v1
kind: Volume
metadata:
  name: doomed
spec:
  pool: team
  size: 50Gi
  kmsKeyId: alias/retired
  giveUpAfter: 1m
