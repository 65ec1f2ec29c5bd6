export type {
  Applied,
  Deleted,
  DeploymentStatus,
  Destroyed,
  ErrorCode,
  InventoryEntry,
  OperationName,
  Page,
  Problem,
  RequestOf,
  ResultOf,
} from '../functions/core/api.js';
export { ApiError } from '../functions/core/api.js';
export type {
  AttachSpec,
  AutoGrowSpec,
  Kind,
  Manifest,
  MountSpec,
  PoolSpec,
  SweepPolicySpec,
  Tags,
  VolumeSetSpec,
  VolumeSpec,
  VolumeType,
} from '../functions/core/spec.js';
export { API_VERSION } from '../functions/core/spec.js';
export type { Phase, StatusView, TrashView, View, VolumeStatusView } from '../functions/core/views.js';
export { type AwsConfig, type AwsCredentials, ConnectionError, type ConnectionErrorCode } from './client/aws.js';
export { Client, type ClientOptions, type RecordKind, type ViewOf } from './client.js';
