import { fromSampleParameters, sampleDocumentName } from '../../../functions/core/host/sampling.js';
import type { World } from '../world.js';
import { measure, mountedFilesystem } from './filesystem.js';
import type { Host } from './records.js';

export const isSampleDocument = (documentName: string): boolean => documentName.endsWith(sampleDocumentName(''));

/** What sample.sh would print on the host. The model's filesystems have blocks of one byte. */
export function sampleHost(world: World, host: Host, parameters: Record<string, string[]>): string {
  const lines = fromSampleParameters(parameters).flatMap(({ volumeId, services }) => {
    const mount = host.mounts.get(volumeId);
    if (!mount) return [];
    const { fsType, sizeBytes, usedBytes, availableBytes, inodes, usedInodes } = measure(
      mountedFilesystem(world, volumeId),
    );
    const figures = [1, sizeBytes, sizeBytes - usedBytes, availableBytes, inodes, inodes - usedInodes].map(Math.round);
    const stateOf = (service: string) => (host.runningServices.has(service) ? 'active' : 'failed');
    return [
      `mount ${volumeId} ${fsType} ${mount.path} ${figures.join(' ')}`,
      ...services.map((service) => `service ${volumeId} ${service} Type=simple ActiveState=${stateOf(service)}`),
    ];
  });
  return `${[...lines, 'end'].join('\n')}\n`;
}
