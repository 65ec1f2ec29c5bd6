import type * as sdk from '@aws-sdk/client-ec2';
import type { Call } from './call.js';

export interface Ec2Reads {
  DescribeVolumes: [sdk.DescribeVolumesRequest, sdk.DescribeVolumesResult];
  DescribeVolumesModifications: [sdk.DescribeVolumesModificationsRequest, sdk.DescribeVolumesModificationsResult];
  DescribeSnapshots: [sdk.DescribeSnapshotsRequest, sdk.DescribeSnapshotsResult];
  DescribeInstances: [sdk.DescribeInstancesRequest, sdk.DescribeInstancesResult];
  DescribeAvailabilityZones: [sdk.DescribeAvailabilityZonesRequest, sdk.DescribeAvailabilityZonesResult];
}

export interface Ec2Mutations {
  CreateVolume: [sdk.CreateVolumeRequest, sdk.Volume];
  AttachVolume: [sdk.AttachVolumeRequest, object];
  DetachVolume: [sdk.DetachVolumeRequest, object];
  ModifyVolume: [sdk.ModifyVolumeRequest, object];
  DeleteVolume: [sdk.DeleteVolumeRequest, object];
  CreateSnapshot: [sdk.CreateSnapshotRequest, sdk.Snapshot];
  DeleteSnapshot: [sdk.DeleteSnapshotRequest, object];
  CreateTags: [sdk.CreateTagsRequest, object];
  DeleteTags: [sdk.DeleteTagsRequest, object];
}

export type Ec2Api = Ec2Reads & Ec2Mutations;
export type Ec2Call = Call<Ec2Api>;
