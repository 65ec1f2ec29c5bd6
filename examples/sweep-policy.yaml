# Reports the volumes that a deleted Kubernetes cluster left behind. To see the matching volumes, run:
# ebsctl describe policy/old-cluster
apiVersion: ebs-reconciler/v1
kind: SweepPolicy
metadata:
  name: old-cluster
spec:
  selector:
    tags:
      kubernetes.io/cluster/staging: "*"
  unattachedFor: 30d
  # Change this to Destroy to delete the matching volumes that have the tag ebs-reconciler:deployment. For each
  # volume, we send a Volume Marked event, wait for the grace period, take a snapshot, and then delete the volume.
  action: Report
  grace: 7d
  keepSnapshotFor: 30d
  maxPerDay: 10
