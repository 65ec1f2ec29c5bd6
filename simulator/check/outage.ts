import { TAG } from '../../functions/core/ebs/tags.js';
import { CONSISTENCY_WINDOW_MS } from '../../functions/core/util/time.js';
import { isOurs, type Stage } from '../stage.js';
import type { Landing } from './input.js';

// Checks R21. A migration must not stop services and then fail on an error that was certain from the start.

/** Error codes that depend only on the request, and not on the state of the account. */
const FORESEEABLE = /^(TagLimitExceeded|InvalidParameter|MissingParameter)/;

/** Call this when the model has refused one of our calls, and not when an injected fault has. */
export function checkForeseen(stage: Stage, { action, input }: Landing, { name: code }: Error): void {
  if (action !== 'CreateVolume' || !FORESEEABLE.test(code)) return;
  const name = input.TagSpecifications?.[0]?.Tags.find(({ Key }) => Key === TAG.name)?.Value ?? '';
  const { migration, disk } = stage.record('Volume', name) ?? {};
  if (!migration || !disk) return;
  const since = stage.cloud.journal.filter(
    ({ at, ids }) => at >= migration.requestedAt - CONSISTENCY_WINDOW_MS && ids.includes(disk.volumeId),
  );
  const wasTakenDown = since.some(
    ({ at, action, actor }) => action === 'DetachVolume' && isOurs(actor) && at >= migration.requestedAt,
  );
  const wasChanged = since.some(({ action, actor }) => /CreateTags|ModifyVolume/.test(action) && !isOurs(actor));
  if (wasTakenDown && !wasChanged)
    stage.fail('R21: took a volume down for a migration that could not succeed', `${name}: ${code}`);
}
