import type { Manifest } from '../../functions/core/api/spec.js';
import type { View } from '../../functions/core/api/views.js';
import type { Context } from '../context.js';
import { messageOf } from '../errors.js';
import { explainMissingKey, findMissingKeys } from '../keys/missing.js';
import { keyNeeds } from '../keys/needs.js';
import { type Finding, ok, problem, warning } from './finding.js';

const SUBJECT = 'KMS keys';

/** The account's default key for EBS, and each volume's key, must be AWS-managed or in the stack's `kmsKeys`. */
export async function checkKeys(
  volumes: View<'Volume'>[],
  allowed: string[] | undefined,
  context: Context,
): Promise<Finding[]> {
  // After a shrink, move or restore, only the status has the current volume's id.
  const manifests = volumes.map(
    ({ status, ...view }): Manifest => ({
      ...view,
      spec: { ...view.spec, volumeId: status.volumeId ?? view.spec.volumeId },
    }),
  );
  try {
    const needs = await keyNeeds(manifests, await context.client());
    const missing = await findMissingKeys(needs, context, { allowedKeys: async () => allowed, includeDefault: true });
    if (!missing) {
      const text = 'Not checked: the deployment does not list its keys, because it is older or has too many.';
      return [warning(SUBJECT, text, 'Make sure that kmsKeys has every customer-managed key.')];
    }
    if (missing.length === 0) return [ok(SUBJECT, 'No key is missing from kmsKeys')];
    return missing.map((each) => {
      const { cause, fix } = explainMissingKey(each);
      // If every volume names another key, the deployment works without the default key, so we only warn.
      const isNeeded = each.names.length > 0 || volumes.length === 0;
      return (each.isCertain && isNeeded ? problem : warning)(SUBJECT, cause, fix);
    });
  } catch (error) {
    const fix = 'Your credentials need ec2:GetEbsDefaultKmsKeyId, ec2:DescribeVolumes and ec2:DescribeSnapshots.';
    return [warning(SUBJECT, `Not checked: ${messageOf(error)}`, fix)];
  }
}
