import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { foreign } from '../support/fleet.js';
import { never, refusal } from '../support/world.js';
import { APP, backUp, database, problems, snapshots, volume } from './support.js';

const FROZEN = { labels: APP, consistency: 'Filesystem' };
const journal = (world, action) => world.cloud.journal.filter((each) => each.action === action);
const frozenMs = (world) => journal(world, 'Thaw').at(-1).at - journal(world, 'Freeze').at(-1).at;
const idsOf = ({ volumes }) => volumes.map(({ snapshotId }) => snapshotId).sort();
const inEc2 = (world) =>
  snapshots(world)
    .map(({ id }) => id)
    .sort();

describe('a backup of one host', () => {
  it("snapshots its volumes at one instant, with their own tags, and nobody else's volume", async () => {
    const { world, host, idOf } = await database({ spec: { tags: { team: 'db' } } });
    world.ec2.attach(foreign(world), host);
    world.ec2.tag(await idOf('wal'), { role: 'log' });
    await world.advance('1m');
    const backup = await backUp(world);
    expect(backup).toMatchObject({ phase: 'Ready', consistency: 'Crash' });
    expect(
      world.ec2
        .snapshots()
        .map(({ id }) => id)
        .sort(),
    ).toEqual(idsOf(backup));
    const [data, wal] = backup.volumes.map(({ snapshotId }) => world.ec2.snapshot(snapshotId));
    expect(data.startedAt).toBe(wal.startedAt);
    expect(wal.tags).toMatchObject({ team: 'db', role: 'log', [TAG.name]: 'wal' });
    expect(data.tags).not.toHaveProperty('role');
    expect(data.tags).not.toHaveProperty(TAG.disposal);
    expect(world.events('Backup Completed')).toMatchObject([{ backup: backup.name, volumes: ['data', 'wal'] }]);
  });

  it('is made once when the request is repeated', async () => {
    const { world } = await database();
    await backUp(world, { labels: APP, requestId: 'x' });
    await backUp(world, { labels: APP, requestId: 'x' });
    expect(snapshots(world)).toHaveLength(2);
  });

  it('refuses a volume that is Lost, and backs up nothing else', async () => {
    const { world } = await database();
    const { volumeId } = await world.ready('spare', { size: '1Gi' });
    world.ec2.deleteVolume(volumeId);
    await world.advance('30m');
    await expect(world.call('backup', { names: ['data', 'spare'] })).rejects.toMatchObject({ code: 'Refused' });
    await world.advance('5m');
    expect(snapshots(world)).toEqual([]);
  });

  it('P1: finds its snapshots when the reply to CreateSnapshots is lost', async () => {
    const { world } = await database();
    world.loseReply('CreateSnapshots');
    const backup = await backUp(world);
    expect(backup.phase).toBe('Ready');
    expect(inEc2(world)).toEqual(idsOf(backup));
    expect(world.ec2.snapshots({ deleted: true })).toHaveLength(2);
  });

  it('P1: deletes the snapshots of a call that took effect after we had tried again', async () => {
    const { world } = await database();
    world.landLate('CreateSnapshots', '20m');
    const backup = await backUp(world);
    await world.advance('1h');
    expect(world.ec2.snapshots({ deleted: true })).toHaveLength(4);
    expect(inEc2(world)).toEqual(idsOf(backup));
  });

  it('P1: deletes the snapshot of a volume of ours that was attached just before the call', async () => {
    const { world, host } = await database();
    const { volumeId } = await world.ready('other', { size: '1Gi', zone: 'us-east-1a' });
    world.onCall('CreateSnapshots', async (proceed) => {
      world.ec2.attach(volumeId, host);
      await world.rig.clock.sleep(10_000);
      return proceed();
    });
    const backup = await backUp(world);
    await world.advance('20m');
    expect(world.ec2.snapshots({ deleted: true })).toHaveLength(3);
    expect(inEc2(world)).toEqual(idsOf(backup));
  });

  it('R7: leaves alone a snapshot that someone gave the tags of a backup', async () => {
    const { world, idOf } = await database();
    const backup = await backUp(world);
    const lookalike = world.ec2.takeSnapshot(await idOf('data'), snapshots(world)[0].tags);
    await world.call('delete', { kind: 'Backup', name: backup.name });
    await world.advance('1h');
    expect(inEc2(world)).toEqual([lookalike]);
  });

  it('R24: claims no shared instant when IAM refuses CreateSnapshots, unless a freeze is proven', async () => {
    const { world } = await database();
    world.onCall('CreateSnapshots', () => Promise.reject(refusal('UnauthorizedOperation', 'No', 403)), Infinity);
    expect(await backUp(world)).toMatchObject({
      phase: 'Ready',
      consistency: 'PerVolume',
      warnings: [expect.stringContaining('one after another')],
    });
    expect(await backUp(world, FROZEN)).toMatchObject({ phase: 'Ready', consistency: 'Filesystem' });
  });

  it('R25: fails, says so and leaves nothing behind when its snapshots keep failing', async () => {
    const { world } = await database({ model: { faults: { staleRead: 0, failedSnapshot: 1 } } });
    const backup = await backUp(world);
    expect(backup).toMatchObject({ phase: 'Failed', message: expect.stringContaining('"error"') });
    await world.advance('30m');
    expect(snapshots(world)).toEqual([]);
    expect(world.events('Backup Failed')).toHaveLength(1);
    expect(await problems(world)).toBe(1);
  });

  it('waits for a volume that a manifest declares beside it', async () => {
    const { world } = await database({ names: ['data'] });
    const backup = { ...volume('first'), kind: 'Backup', spec: { volumes: ['new'] } };
    await world.call('apply', { documents: [backup, volume('new')] });
    await world.advance('10m');
    expect(snapshots(world).map(({ volumeId }) => volumeId)).toEqual([(await world.status('new')).volumeId]);
  });
});

describe('a freeze', () => {
  it('covers the snapshots, and lasts a few seconds', async () => {
    const { world, idOf } = await database();
    const ids = [await idOf('data'), await idOf('wal')];
    let wereFrozen = [];
    world.onCall('CreateSnapshots', (proceed) => {
      wereFrozen = ids.map((id) => world.hosts.isFrozen(id));
      return proceed();
    });
    expect(await backUp(world, FROZEN)).toMatchObject({ phase: 'Ready', consistency: 'Filesystem' });
    expect(wereFrozen).toEqual([true, true]);
    expect(frozenMs(world)).toBeLessThan(5000);
    expect(snapshots(world).map(({ tags }) => tags[TAG.consistency])).toEqual(['Filesystem', 'Filesystem']);
  });

  const spoilers = {
    'the agent is down': ({ world, host }) => world.hosts.setAgentRunning(host, false),
    'the host hangs': ({ world, host }) => world.hosts.setHung(host, true),
    'the hook before it fails': ({ world, host }) => world.hosts.failUnit(host, 'checkpoint.service'),
    'the hook after it fails': ({ world, host }) => world.hosts.failUnit(host, 'resume.service'),
    'the reply to the freeze is lost': ({ world }) => world.loseReply('SendCommand'),
    'the reply to CreateSnapshots is lost': ({ world }) => world.loseReply('CreateSnapshots'),
    'the function is killed': ({ world }) => world.onCall('CreateSnapshots', never),
    'someone thaws a filesystem': ({ world, dataId }) =>
      world.onCall('CreateSnapshots', (proceed) => {
        world.hosts.thaw(dataId);
        return proceed();
      }),
  };
  it.each(Object.keys(spoilers))('R24: is not claimed, and ends, when %s', async (what) => {
    const { world, host, idOf } = await database();
    const dataId = await idOf('data');
    spoilers[what]({ world, host, dataId });
    const hooks = { before: 'checkpoint.service', after: 'resume.service' };
    await world.apply('b', { volumes: ['data', 'wal'], consistency: 'Filesystem', hooks }, 'Backup');
    await world.advance('30s');
    expect(world.hosts.isFrozen(dataId)).toBe(false);
    await world.advance('30m');
    const backup = await world.status('b', 'Backup');
    // A killed function never made the call, so the second attempt has a freeze of its own.
    if (what === 'the function is killed') expect(backup).toMatchObject({ phase: 'Ready', consistency: 'Filesystem' });
    else
      expect(backup).toMatchObject({
        phase: 'Ready',
        consistency: 'Crash',
        warnings: [expect.stringContaining('not filesystem-consistent')],
      });
    expect(inEc2(world)).toEqual(idsOf(backup));
  });

  it('ends at once when EC2 refuses the snapshots', async () => {
    const { world } = await database();
    world.refuse('CreateSnapshots', 'RequestLimitExceeded', 1);
    await world.call('backup', FROZEN);
    await world.advance('15s');
    expect(frozenMs(world)).toBeLessThan(5000);
    await world.advance('10m');
    expect(snapshots(world).map(({ tags }) => tags[TAG.consistency])).toEqual(['Filesystem', 'Filesystem']);
  });
});
