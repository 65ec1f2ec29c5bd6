import { expect, it } from 'vitest';
import { sampleIn } from '../../functions/core/host/sampling.js';

const VOLUME = 'vol-0123456789abcdef0';
const outputWith = (path) => `mount ${VOLUME} ext4 ${path} 4096 1000 900 850 256 245\nend\n`;

// A record with a filesystem's figures counts as having served, so a seed that then failed would keep its service down.
it('R23: takes a volume that our own script has mounted in private, as during a seed, for not mounted', () => {
  expect(sampleIn(outputWith(`/run/ebs-reconciler/${VOLUME}/private`), VOLUME)).toBeNull();
  expect(sampleIn(outputWith('/data'), VOLUME)).toMatchObject({ paths: ['/data'], filesystem: { usedBytes: 409_600 } });
});
