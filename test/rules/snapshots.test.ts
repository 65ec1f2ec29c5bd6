import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../functions/core/util/time.js';
import { ids } from '../support/fleet.js';
import { untilStage } from '../support/served.js';
import { createWorld } from '../support/world.js';

async function created() {
  const world = createWorld({ events: false, model: { latencies: { snapshot: MINUTE } } });
  const { volumeId } = await world.ready('data', { size: '1Gi', zone: 'us-east-1a' });
  return { world, volumeId };
}

function attachAndWrite(world, volumeId) {
  world.ec2.attach(volumeId, world.launch());
  expect(world.hosts.write(volumeId, { id: 'late' }).ok).toBe(true);
}

/** We see someone's attach once. For the next four minutes reads are from before it, and meanwhile they write and leave. */
async function writeBehindStaleReads(world, volumeId, ask) {
  const stale = world.cloud.call('ec2', 'DescribeVolumes', {});
  world.ec2.attach(volumeId, world.launch());
  await world.advance('1s');
  await ask();
  await world.advance('5s');
  const catchUp = world.onCall('DescribeVolumes', () => stale, Infinity);
  await world.advance('30s');
  expect(world.hosts.write(volumeId, { id: 'late' }).ok).toBe(true);
  world.ec2.detach(volumeId);
  await world.advance('210s');
  catchUp();
}

describe('the final snapshot holds a write', () => {
  async function expectDeletedWithTheWriteSaved(world) {
    await world.advance('30m');
    expect(ids(world)).toEqual([]);
    expect(world.ec2.snapshots().at(-1).data.writes).toEqual(['late']);
  }

  it('that came between our read of the volume and the read that showed the snapshot completed (R6)', async () => {
    const { world, volumeId } = await created();
    const stop = world.onCall(
      'DescribeSnapshots',
      (proceed) => {
        if (world.ec2.snapshots()[0]?.state === 'completed') {
          stop();
          attachAndWrite(world, volumeId);
          world.rig.clock.at(world.now() + 3 * SECOND, () => world.ec2.detach(volumeId));
        }
        return proceed();
      },
      Infinity,
    );
    // Slow enough to land after the detach, when EC2 no longer refuses it.
    world.onCall('DeleteVolume', (proceed) => world.rig.clock.sleep(10 * SECOND).then(proceed));
    await world.delete('data');
    await expectDeletedWithTheWriteSaved(world);
  });

  it('that stale reads hid (R6)', async () => {
    const { world, volumeId } = await created();
    await writeBehindStaleReads(world, volumeId, () => world.delete('data'));
    await expectDeletedWithTheWriteSaved(world);
  });

  it('that came during an hour in which we did not look (R6)', async () => {
    const { world, volumeId } = await created();
    await world.delete('data');
    await world.until(() => world.ec2.snapshots().length > 0);
    await world.call('pause');
    await world.advance('30m');
    attachAndWrite(world, volumeId);
    world.ec2.detach(volumeId);
    await world.advance('30m');
    await world.call('resume');
    await expectDeletedWithTheWriteSaved(world);
  });
});

describe('a move carries over a write', () => {
  const move = (world) => world.call('move', { name: 'data', zone: 'us-east-1b' });

  async function expectMovedWithTheWrite(world) {
    await world.advance('30m');
    const { volumeId } = await world.status('data');
    expect(world.ec2.volume(volumeId)).toMatchObject({ zone: 'us-east-1b', data: { writes: ['late'] } });
  }

  it('that stale reads hid (R6)', async () => {
    const { world, volumeId } = await created();
    await writeBehindStaleReads(world, volumeId, async () => {
      await move(world);
      await untilStage(world, 'detaching');
    });
    await expectMovedWithTheWrite(world);
  });

  it('that came while its last snapshot was pending (R6)', async () => {
    const { world, volumeId } = await created();
    await move(world);
    await world.until(() => world.ec2.snapshots().length > 0);
    await world.advance('5s');
    attachAndWrite(world, volumeId);
    await world.advance('30s');
    world.ec2.detach(volumeId);
    await expectMovedWithTheWrite(world);
  });
});
