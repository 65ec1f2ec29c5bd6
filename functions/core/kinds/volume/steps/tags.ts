import { presentVolume } from '../../../disk/refresh.js';
import { hasAllTags, hasTag, TAG } from '../../../ebs/tags.js';
import { act, done, wait } from '../../../reconcile/decision.js';
import { canonical } from '../../../util/equal.js';
import { CONSISTENCY_WINDOW_MS } from '../../../util/time.js';
import { wantedTags } from '../model/spec.js';
import { onDisk } from './on-disk.js';

/** Sets the spec's tags and removes those that it once had. Other people's tags, and `keep`, are never removed. */
export const planTags = onDisk((disk, volume, seen, now) => {
  const resourceId = disk.volumeId;
  const tags = wantedTags(volume);
  const keys = disk.tagKeys.filter((key) => key !== TAG.keep && !hasTag(tags, key));
  if (keys.length > 0) {
    // A late write would bring back a tag that we no longer know for ours.
    // R9: a tagging in doubt is not opposed. Mutation: use 0.
    const until = disk.tagsUnknownUntil ?? 0;
    if (now < until)
      return wait(
        'Settling',
        `A call to change the tags of ${resourceId} got no answer and may still take effect, so we wait.`,
        { until },
      );
    return act({ type: 'DeleteTags', resourceId, keys });
  }

  // Soon after a write of ours, what we wrote is a better guide than a read.
  const { tagWrite } = disk;
  const isRecent = tagWrite.state !== 'none' && now < tagWrite.at + CONSISTENCY_WINDOW_MS;
  const holds = isRecent
    ? tagWrite.state === 'set' && tagWrite.tags === canonical(tags)
    : hasAllTags(presentVolume(disk, seen).tags, tags);
  return holds ? done() : act({ type: 'CreateTags', resourceId, tags });
});
