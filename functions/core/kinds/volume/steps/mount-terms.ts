import type { MountSpec } from '../../../api/spec.js';
import type { Contents, Disk } from '../../../disk/record.js';
import type { MountRequest } from '../../../host/protocol.js';
import type { Observed } from '../../../reconcile/observed.js';
import { HOUR, type Instant, MINUTE } from '../../../util/time.js';
import type { Volume } from '../model/record.js';

/**
 * How long a host may take, after the attach or after it starts, to install its software and create the mount's owner.
 */
const HOST_SETUP_MS = 30 * MINUTE;

/** Consent to format expires, because the person judged the volume's contents as they were at that time. */
const FORMAT_CONSENT_MS = HOUR;

const FORMAT_RULES: Record<Contents, MountRequest['format']> = {
  blank: 'ifUnsigned',
  maybeMounted: 'ifNoise',
  attachedRaw: 'ifZeroed',
  data: 'never',
};

function formatRule(disk: Disk, seen: Observed, now: Instant): MountRequest['format'] {
  // A restored table does not know what has been mounted since its backup (R15).
  const consentAt = disk.formatConsentAt ?? -Infinity;
  if (consentAt >= seen.tableChangedAt && now < consentAt + FORMAT_CONSENT_MS) return 'ifUnsigned';
  // R15: an older volume is never formatted. Mutation: never.
  if (disk.boundAt < seen.tableChangedAt) return 'never';
  return FORMAT_RULES[disk.contents];
}

/**
 * R23: tells the host whether the volume was ever mounted. `wasReady` is not enough, because a volume that is only
 * attached is `Ready` too.
 */
function everMountedRule({ usage }: Volume, disk: Disk): MountRequest['served'] {
  // Version 0.1.0 did not store `wasMounted`. For its records, we go by the filesystem figures that a mount reports.
  if (usage === 'wasMounted' || disk.holdsServiceData || (disk.origin === 'created' && disk.filesystem)) return 'yes';
  // R23: a refused mount leaves services alone before the first mount. Mutation: use it ?? 'yes'.
  return disk.contents === 'maybeMounted' ? 'ifFormatted' : undefined;
}

/**
 * The fields of a mount request that say how to make the mount. If only these change, a mount that is in
 * place is not sent again.
 */
export function mountTerms(
  volume: Volume,
  disk: Disk,
  mount: MountSpec,
  arrivedAt: Instant,
  seen: Observed,
  now: Instant,
): Pick<MountRequest, 'format' | 'check' | 'existingFiles' | 'served' | 'setupDeadline'> {
  return {
    format: formatRule(disk, seen, now),
    check: disk.needsCheck,
    existingFiles: mount.existingFiles === 'Seed' ? 'Seed' : undefined,
    // R23: a refused mount stops the services of a volume that was ever mounted. Mutation: use undefined.
    served: mount.services?.length ? everMountedRule(volume, disk) : undefined,
    setupDeadline: mount.owner || mount.existingFiles === 'Seed' ? Math.floor(arrivedAt) + HOST_SETUP_MS : undefined,
  };
}
