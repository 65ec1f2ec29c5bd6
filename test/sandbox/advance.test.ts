import { expect, it } from 'vitest';
import { Client } from '../../cli/client.js';
import { TAG } from '../../functions/core/ebs/tags.js';
import { DAY, MINUTE, SECOND } from '../../functions/core/util/time.js';
import { manifest } from '../support/world.js';
import { startForTest } from './start.js';

it('meets every deadline in an advance of days, though a blocked delete retries all along', {
  timeout: 600_000,
}, async () => {
  const sandbox = await startForTest({ model: { latencies: { snapshot: SECOND } } });
  const { ec2, journal } = sandbox.cloud;
  const client = new Client(sandbox.aws);
  const apply = (name, spec, kind = 'Volume') => client.apply({ documents: [manifest(kind, name, spec)] });
  const idOf = async (name) => (await client.get('Volume', name)).status.volumeId;

  const startedAt = sandbox.now();
  const idle = ec2.seedVolume({ tags: { team: 'a', [TAG.deployment]: 'default' } });
  const sweep = { selector: { tags: { team: 'a' } }, unattachedFor: '1d', grace: '1d', action: 'Destroy' };
  await apply('idle', sweep, 'SweepPolicy');
  await apply('scratch', { size: '9Gi', ttl: '12h', keepSnapshotFor: '1d' });
  await apply('busy', { size: '1Gi', zone: 'us-east-1a' });
  for (const size of [1, 2, 3, 4, 5, 6]) {
    await apply('data', { size: `${size}Gi` });
    await sandbox.advance(10 * SECOND);
  }
  const [busy, scratch, data] = await Promise.all(['busy', 'scratch', 'data'].map(idOf));
  ec2.attach(busy, ec2.launch());
  await client.delete({ kind: 'Volume', name: 'busy' });

  let calls = 0;
  sandbox.intercept(() => void calls++);
  await sandbox.advance(3 * DAY);
  // The one-minute schedule alone would make 60,000.
  expect(calls).toBeLessThan(20_000);

  const minutesTo = (action, id?) =>
    (journal.findLast((each) => each.action === action && (!id || each.ids.includes(id))).at - startedAt) / MINUTE;
  const lateness = [
    minutesTo('DeleteVolume', scratch) - 12 * 60,
    minutesTo('ModifyVolume', data) - 24 * 60,
    minutesTo('DeleteSnapshot') - 36 * 60,
  ];
  expect(lateness.filter((minutes) => minutes < 0 || minutes > 15)).toEqual([]);
  expect(minutesTo('DeleteVolume', idle)).toBeGreaterThan(48 * 60);
  expect(
    ec2
      .volumes()
      .map(({ id }) => id)
      .sort(),
  ).toEqual([busy, data].sort());

  ec2.detach(busy);
  await sandbox.advance(6 * MINUTE);
  expect(ec2.volumes()).toMatchObject([{ id: data, sizeGiB: 6 }]);
  expect(await client.list('Volume')).toHaveLength(1);
  expect(Math.abs(client.now() - sandbox.now())).toBeLessThan(MINUTE);
});
