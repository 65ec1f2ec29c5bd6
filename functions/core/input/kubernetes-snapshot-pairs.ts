import { show } from '../util/parsed.js';
import type { SnapshotReading } from './kubernetes-snapshot.js';

/**
 * Drops each VolumeSnapshot whose VolumeSnapshotContent is in the same apply, because the content is the Backup of both.
 * As in Kubernetes, the two are a pair only if each names the other.
 */
export function pairSnapshots<Each extends SnapshotReading>(readings: Each[]): Each[] {
  const contents = readings.flatMap(({ binding }) => (binding?.is === 'content' ? [binding] : []));
  const byName = new Map(contents.map((binding) => [binding.content, binding]));
  // Some tools export a VolumeSnapshot without its status. The content that the cluster made for it still names it.
  const taken = new Set(contents.filter(({ isDynamic }) => isDynamic).map(({ backup }) => backup));

  return readings.flatMap((reading) => {
    const { binding } = reading;
    if (binding?.is !== 'snapshot') return [reading];
    if (binding.content === undefined) return taken.has(binding.backup) ? [] : [reading];
    const content = byName.get(binding.content);
    if (!content) return [reading];
    if (content.backup === binding.backup) return [];
    // A file that is meant for `kubectl apply -n NAMESPACE` has the namespace only in the content's volumeSnapshotRef.
    if (!binding.hasNamespace && content.snapshot === binding.backup) {
      const message =
        `The backup is named ${content.backup}, after the volumeSnapshotRef of its content. ` +
        'A claim that is made from it needs that namespace in its metadata.';
      return [{ ...reading, warnings: [{ path: ['metadata', 'name'], message }] }];
    }
    const message =
      `The VolumeSnapshotContent ${show(binding.content)} belongs to ${show(content.backup)}, not to ` +
      `${show(binding.backup)}. Make the name and namespace in its volumeSnapshotRef match this VolumeSnapshot.`;
    return [{ ...reading, problems: [{ path: ['metadata', 'name'], message }], warnings: [] }];
  });
}
