# Postgres on an Auto Scaling group of one, in one zone. The volume takes the zone of the first host and follows
# each replacement. The group's instances need the tag ebs-reconciler:host:default and the SSM agent.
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
    # The directory must be empty or absent in the image: a mount never hides files.
    path: /var/lib/postgresql
    options: [noatime]
    owner: postgres
    services: [postgresql@15-main]
  autoGrow:
    at: 80%
    by: 25%
    max: 1Ti
  protected: true
  keepSnapshotFor: 30d
