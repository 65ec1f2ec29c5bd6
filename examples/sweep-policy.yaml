# Reports the volumes that a deleted cluster left behind. Read the matches with: ebsctl describe policy/old-cluster
apiVersion: ebs-reconciler/v1
kind: SweepPolicy
metadata:
  name: old-cluster
spec:
  selector:
    tags:
      kubernetes.io/cluster/staging: "*"
  unattachedFor: 30d
  # With Destroy, each match that was handed over gets a notice, the grace period and a snapshot, and is deleted.
  action: Report
  grace: 7d
  keepSnapshotFor: 30d
  maxPerDay: 10
