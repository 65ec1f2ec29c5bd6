import { expect, it } from 'vitest';
import { CONSISTENCY_WINDOW_MS } from '../../functions/core/util/time.js';
import { createWorld } from '../support/world.js';

it('runs no command that arrives after the settling time, though none has overtaken it (R13)', async () => {
  const world = createWorld({ model: { latencies: { lateCommand: CONSISTENCY_WINDOW_MS } } });
  world.cloud.injectOnce('lateCommand');
  await world.apply('data', { size: '1Gi', attach: { instance: world.launch() }, mount: { path: '/data' } });
  await world.until(() => world.cloud.counts.calls.SendCommand);
  await world.call('pause');
  await world.advance('10m');
  expect(world.hosts.mounts()).toEqual([]);

  await world.call('resume');
  await world.advance('5m');
  expect(world.hosts.mounts()).toHaveLength(1);
});
