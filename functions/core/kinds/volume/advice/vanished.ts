import type { Volume } from '../model/record.js';

/** The keys that a create needs. With no key named, a volume gets that of its snapshot, and else the account's default. */
function keysOf({ create }: Volume): string[] {
  const { kmsKeyId, snapshotId } = create?.request ?? {};
  const snapshotKeyId = create?.snapshotKeyId;
  const named = kmsKeyId && kmsKeyId !== snapshotKeyId ? [`the KMS key ${kmsKeyId}`] : [];
  if (snapshotKeyId) return [...named, `the KMS key ${snapshotKeyId} of ${snapshotId}`];
  // The snapshot may be another account's, which we do not see.
  const unseen = snapshotId ? [`any KMS key that encrypts ${snapshotId}`] : [];
  return [...(kmsKeyId ? named : ["the account's default KMS key for EBS"]), ...unseen];
}

/** EC2 answers 200 to a create with a key that it may not use, and then deletes the volume. `volume` still has that create. */
export function vanishedMessage(volume: Volume): string {
  const suspect = keysOf(volume).join(', and also ');
  const cause = volume.failureCause
    ? `EC2 says: ${volume.failureCause.replace(/\.$/, '')}.`
    : 'The usual cause is a KMS key that cannot be used.';
  return `EC2 accepted CreateVolume, and then deleted the volume. ${cause} Check that ${suspect} is enabled and that the reconcile role may use it.`;
}
