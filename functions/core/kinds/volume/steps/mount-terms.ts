import type { MountSpec } from '../../../api/spec.js';
import type { Contents, Disk } from '../../../disk/record.js';
import type { MountRequest } from '../../../host/protocol.js';
import type { Observed } from '../../../reconcile/observed.js';
import { HOUR, type Instant, MINUTE } from '../../../util/time.js';
import type { Volume } from '../model/record.js';

/** How long after the attach, or after its start, a host may take to install the package and make the owner's account. */
const HOST_SETUP_MS = 30 * MINUTE;

/** A person judged the volume's contents as they were then, so the consent does not keep. */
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

/** R23. `wasReady` is not enough: a volume that is only attached is `Ready` too. */
function servedRule({ usage }: Volume, disk: Disk): MountRequest['served'] {
  // Version 0.1.0 did not store `wasMounted`, only the figures that a mount reports.
  if (usage === 'wasMounted' || disk.holdsServiceData || (disk.origin === 'created' && disk.filesystem)) return 'yes';
  // R23: a refused mount leaves services alone before the first mount. Mutation: use it ?? 'yes'.
  return disk.contents === 'maybeMounted' ? 'ifFormatted' : undefined;
}

/** The fields of a mount request that say how to get there. A mount that is in place is not sent again when they change. */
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
    // R23: a refused mount stops the services of a volume that has served. Mutation: use undefined.
    served: mount.services?.length ? servedRule(volume, disk) : undefined,
    setupDeadline: mount.owner || mount.existingFiles === 'Seed' ? Math.floor(arrivedAt) + HOST_SETUP_MS : undefined,
  };
}
