import type { Volume } from '../model/record.js';

/** The KMS keys that a create needs. If the request names none, EC2 uses the snapshot's or the account's default. */
function keysOf({ create }: Volume): string[] {
  const { kmsKeyId, snapshotId } = create?.request ?? {};
  const snapshotKeyId = create?.snapshotKeyId;
  const named = kmsKeyId && kmsKeyId !== snapshotKeyId ? [`the KMS key ${kmsKeyId}`] : [];
  if (snapshotKeyId) return [...named, `the KMS key ${snapshotKeyId} of ${snapshotId}`];
  // The snapshot may belong to another account, in which case we cannot see its key.
  const unseen = snapshotId ? [`any KMS key that encrypts ${snapshotId}`] : [];
  return [...(kmsKeyId ? named : ["the account's default KMS key for EBS"]), ...unseen];
}

/**
 * If CreateVolume names a KMS key that cannot be used, EC2 answers 200 and then deletes the volume. Pass the record as
 * it was before the call, while it still has that create.
 */
export function vanishedMessage(volume: Volume): string {
  const suspect = keysOf(volume).join(', and also ');
  const cause = volume.failureCause
    ? `EC2 says: ${volume.failureCause.replace(/\.$/, '')}.`
    : 'The usual cause is a KMS key that cannot be used.';
  return `EC2 accepted CreateVolume, and then deleted the volume. ${cause} Check that ${suspect} is enabled and that the reconcile role may use it.`;
}
