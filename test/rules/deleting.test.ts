import { describe, expect, it } from 'vitest';
import { backUpTable, ids, unclaimed, useTable } from '../support/fleet.js';
import { mountedAt, served, untilStage, untilStatus, writesOn } from '../support/served.js';
import { createWorld } from '../support/world.js';

it("takes another snapshot after an attachment that only EC2's refusal to delete gave away (R6)", async () => {
  const world = createWorld({ events: false });
  const { volumeId } = await world.ready('data', { size: '1Gi', zone: 'us-east-1a' });
  world.onCall('DeleteVolume', async (proceed) => {
    world.ec2.attach(volumeId, world.launch());
    world.hosts.write(volumeId, { id: 'late' });
    try {
      return await proceed();
    } finally {
      world.ec2.detach(volumeId);
    }
  });
  await world.delete('data');
  await world.advance('1h');
  expect(ids(world)).toEqual([]);
  expect(world.ec2.snapshots().at(-1).data.writes).toEqual(['late']);
});

describe('a shrink that a restored table remembers', () => {
  async function backedUpWhileCopying() {
    const { world, host, volumeId } = await served();
    await world.call('shrink', { name: 'data', to: '20Gi' });
    await untilStage(world, 'copying');
    return { world, host, volumeId, backup: backUpTable(world) };
  }

  it('waits for a person, with the original in service (R15)', async () => {
    const { world, host, volumeId, backup } = await backedUpWhileCopying();
    useTable(world, backup);
    await world.call('resume');
    await world.advance('1h');
    expect(mountedAt(world, host)).toBe(volumeId);
    expect((await world.status('data')).reason).toBe('NeedsConfirmation');
  });

  it('keeps a successor that has since taken writes, though the shrink is cancelled (R15)', async () => {
    const { world, backup } = await backedUpWhileCopying();
    const { volumeId } = await untilStatus(world, 'data', ({ migration, phase }) => !migration && phase === 'Ready');
    expect(world.hosts.write(volumeId, { id: 'later' }).ok).toBe(true);
    useTable(world, backup);
    await world.call('resume');
    await world.advance('20m');
    expect(await unclaimed(world)).toEqual([volumeId]);
    await world.call('cancel', { name: 'data' });
    await world.advance('2h');
    expect(ids(world)).toContain(volumeId);
    expect(writesOn(world, volumeId)).toEqual(['first', 'later']);
    expect(world.hosts.mounts()).toMatchObject([{ volumeId }]);
  });
});

it('expires a voided snapshot together with the final one (R7)', async () => {
  const world = createWorld();
  const { volumeId } = await world.ready('data', { size: '1Gi', zone: 'us-east-1a', keepSnapshotFor: '2h' });
  await world.delete('data');
  await world.advance('10s');
  world.ec2.attach(volumeId, world.launch());
  await world.advance('1m');
  world.ec2.detach(volumeId);
  await world.advance('1h');
  expect(world.ec2.snapshots()).toHaveLength(2);
  await world.until(() => world.ec2.snapshots().length < 2, '2h');
  await world.advance('1m');
  expect(world.ec2.snapshots()).toEqual([]);
});
