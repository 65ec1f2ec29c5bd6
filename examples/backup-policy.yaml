# Backs up every volume with the label app=postgres, such as pg-data in postgres.yaml, each night.
# To see the backups, run `ebsctl get backups`. To go back to last night's, run `ebsctl restore -l app=postgres --at now`.
apiVersion: ebs-reconciler/v1
kind: BackupPolicy
metadata:
  name: nightly
spec:
  selector:
    labels:
      app: postgres
  schedule: "0 2 * * *"
  timeZone: Europe/Paris
  keep:
    last: 3
    daily: 14
    weekly: 8
    monthly: 12
  # Freezes the filesystems while the snapshots start, which needs the SSM agent. If the freeze fails, the backup is
  # still crash-consistent, and has a warning.
  consistency: Filesystem
  # Once a week, restores the newest backup onto a host that is set aside for drills, and checks the filesystems.
  # That host needs the tags role=drill and ebs-reconciler:host:default.
  verify:
    every: 7d
    attach:
      tags:
        role: drill
  # To keep copies in another region, list that region in the stack's copyRegions, and add:
  # copyTo:
  #   - region: us-west-2
  #     keep: { daily: 30 }
