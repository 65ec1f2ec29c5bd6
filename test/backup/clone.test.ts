import { describe, expect, it } from 'vitest';
import { backUp, database, volume } from './support.js';

const clone = (world, more = {}) => world.call('clone', { name: 'data', as: 'copy', ...more });
const ONE = { names: ['data'] };

describe('a clone', () => {
  it("has its source's data and performance, and none of its labels, protection or host", async () => {
    const { world, idOf, writesOn } = await database({
      ...ONE,
      spec: { protected: true, iops: 4000, tags: { team: 'db' } },
    });
    await clone(world);
    await world.advance('5m');
    const { metadata, spec, status } = await world.get('copy');
    expect([status.phase, await writesOn('copy'), world.ec2.snapshots({ deleted: true })]).toEqual([
      'Ready',
      ['first'],
      [],
    ]);
    expect(world.ec2.volume(await idOf('copy'))).toMatchObject({ iops: 4000, attachments: [], tags: { team: 'db' } });
    expect([metadata.labels, spec.protected]).toEqual([undefined, undefined]);
  });

  it('P1: is made once when the reply to CopyVolumes is lost', async () => {
    const { world } = await database(ONE);
    world.loseReply('CopyVolumes');
    await clone(world);
    await world.advance('30m');
    expect([(await world.status('copy')).phase, world.ec2.volumes().length]).toEqual(['Ready', 2]);
  });

  it('goes by way of a snapshot into another zone, and that snapshot expires', async () => {
    const { world, writesOn } = await database(ONE);
    await clone(world, { zone: 'us-east-1b' });
    await world.advance('15m');
    expect([(await world.status('copy')).zone, await writesOn('copy')]).toEqual(['us-east-1b', ['first']]);
    await world.advance('2d');
    expect(world.ec2.snapshots()).toEqual([]);
  });

  it('goes by way of a snapshot when EC2 refuses CopyVolumes', async () => {
    const { world, writesOn } = await database(ONE);
    world.refuse('CopyVolumes', 'InvalidParameterValue');
    await clone(world);
    await world.advance('15m');
    expect(await writesOn('copy')).toEqual(['first']);
  });

  it('is refused for a name in use', async () => {
    const { world } = await database();
    await expect(clone(world, { as: 'wal' })).rejects.toMatchObject({ code: 'Conflict' });
  });
});

describe('a volume that a manifest declares', () => {
  it.each([{ fromVolume: 'later' }, { fromBackup: 'later' }])('with %j is never created blank', async (source) => {
    const { world } = await database(ONE);
    await world.apply('copy', { size: '10Gi', ...source });
    await world.advance('1h');
    expect([(await world.status('copy')).reason, world.ec2.volumes().length]).toEqual(['SourceNotFound', 1]);
    expect(world.deployment.store.peek({ kind: 'Volume', name: 'copy' }).format).toBe(2);
  });

  it("from one volume of a backup is mounted in its host's zone, unformatted, with its filesystem grown", async () => {
    const { world, idOf, writesOn } = await database();
    const { name } = await backUp(world);
    const instance = world.launch({ zone: 'us-east-1c' });
    await world.call('apply', {
      documents: [volume('copy', { size: '20Gi', fromBackup: `${name}/wal`, attach: { instance } }, {})],
    });
    await world.advance('10m');
    expect([(await world.status('copy')).phase, await writesOn('copy')]).toEqual(['Ready', ['first']]);
    expect(world.ec2.volume(await idOf('copy')).data.filesystem.sizeGiB).toBe(20);
    expect(world.deployment.store.peek({ kind: 'Volume', name: 'copy' }).format).toBe(1);
  });
});
