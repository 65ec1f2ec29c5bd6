# PostgreSQL on an Auto Scaling group with one instance, in one zone. The volume is created in the zone of the first
# instance. Whenever the group replaces the instance, the volume is attached to the new instance.
# The instances need the tag ebs-reconciler:host:default and the SSM agent. Put the output of
# `ebsctl user-data -f postgres.yaml` in their user data, so that PostgreSQL cannot start until the volume is mounted.
apiVersion: ebs-reconciler/v1
kind: Volume
metadata:
  name: pg-data
  labels:
    app: postgres
spec:
  size: 100Gi
  attach:
    autoScalingGroup: postgres
  mount:
    path: /var/lib/postgresql
    # The PostgreSQL package created a database cluster at this path. The first host copies those files onto the new
    # volume. Every host then moves its own files aside, and mounts the volume in their place.
    existingFiles: Seed
    options: [noatime]
    owner: postgres
    services: [postgresql@15-main]
  autoGrow:
    at: 80%
    by: 25%
    max: 1Ti
  protected: true
  keepSnapshotFor: 30d
