import { describe, expect, it } from 'vitest';
import { foreign, handedOver } from '../support/fleet.js';
import { createWorld, manifest } from '../support/world.js';

const applySet = (world, data, more = {}) =>
  world.apply('db', { replicas: 2, templates: { data }, ...more }, 'VolumeSet');
const messages = ({ warnings }) => warnings.map(({ message }) => message);

describe('B1 R22: performance is delivered or refused', () => {
  it('refuses a throughput that the IOPS of the volume cannot carry', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '100Gi' });
    await expect(world.apply('data', { size: '100Gi', throughput: 1000 })).rejects.toThrow('Set iops to 4000');
    await world.ready('data', { size: '100Gi', throughput: 1000, iops: 4000 });
    expect(world.ec2.volume(volumeId)).toMatchObject({ iops: 4000, throughput: 1000 });
  });

  it('refuses it in an import, and accepts it where the volume has the IOPS', async () => {
    const world = createWorld();
    await expect(world.apply('slow', { volumeId: handedOver(world), throughput: 1000 })).rejects.toThrow('4000');
    const volumeId = handedOver(world, { iops: 4000 });
    await world.ready('fast', { volumeId, throughput: 1000 });
    expect(world.ec2.volume(volumeId).throughput).toBe(1000);
  });

  it('refuses IOPS that would lower a throughput which the spec leaves out', async () => {
    const world = createWorld();
    await world.ready('data', { size: '100Gi', throughput: 1000, iops: 4000 });
    await expect(world.apply('data', { size: '100Gi', iops: 3000 })).rejects.toThrow('Set throughput to 750');
  });

  it('judges a template by every member, not only the first', async () => {
    const world = createWorld();
    await applySet(world, { size: '10Gi' });
    await world.advance('1m');
    await world.call('grow', { name: 'db-data-0', to: '100Gi' });
    await world.advance('1m');
    await expect(applySet(world, { size: '10Gi', iops: 16_000 })).rejects.toThrow(/db-data-1.*too many/);
  });

  it('is not Ready when a change in EC2 has put the spec out of reach, and still grows', async () => {
    const world = createWorld();
    const volumeId = handedOver(world, { iops: 4000 });
    await world.ready('data', { volumeId, throughput: 1000 });
    await world.advance('10m');
    world.ec2.modify(volumeId, { iops: 3000, throughput: 750 });
    await world.advance('30m');
    await world.call('grow', { name: 'data', to: '20Gi' });
    await world.advance('10m');
    expect(world.ec2.volume(volumeId).sizeGiB).toBe(20);
    expect(await world.status('data')).toMatchObject({ phase: 'Updating', reason: 'SpecNotPossible' });
    await world.ready('data', { volumeId, throughput: 1000, iops: 4000 });
  });

  it("creates nothing when a snapshot's size turns out too small for the IOPS", async () => {
    const world = createWorld();
    const source = foreign(world);
    await world.apply('data', { fromSnapshot: world.ec2.takeSnapshot(source), iops: 16_000 });
    await world.advance('1m');
    expect(world.ec2.volumes().map(({ id }) => id)).toEqual([source]);
    expect(await world.status('data')).toMatchObject({ phase: 'Failed', reason: 'SpecNotPossible' });
  });
});

describe('B2 R22: a change of type keeps the throughput that the volume had', () => {
  it.each([
    [{ type: 'io2', size: '500Gi', iops: 16_000 }, 2000],
    [{ type: 'io2', size: '500Gi', iops: 2000 }, 500],
    [{ type: 'io1', size: '500Gi', iops: 16_000 }, 500],
    [{ type: 'st1', size: '2Ti' }, 500],
  ])('%j becomes gp3 with %i MiB/s', async (spec, throughput) => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', spec);
    await world.ready('data', { size: spec.size, type: 'gp3' });
    expect(world.ec2.volume(volumeId)).toMatchObject({ type: 'gp3', throughput });
  });

  it('warns of what the new type cannot keep', async () => {
    const world = createWorld();
    await world.ready('data', { type: 'io2', size: '500Gi', iops: 100_000 });
    expect(messages(await world.apply('data', { size: '500Gi', type: 'gp3' }))).toEqual([
      expect.stringMatching(/80000 IOPS.*100000.*2000 MiB\/s.*4000/),
    ]);
  });
});

describe('C3 R22: what is fixed when a volume is formatted', () => {
  const mounted = (mount) => ({ size: '1Gi', mount: { path: '/data', ...mount } });

  async function formatted() {
    const world = createWorld();
    const attach = { instance: world.launch() };
    await world.ready('data', { ...mounted(), attach });
    return { world, attach };
  }

  it('refuses another fsType, also while the volume is detached', async () => {
    const { world, attach } = await formatted();
    await expect(world.apply('data', { ...mounted({ fsType: 'xfs' }), attach })).rejects.toThrow('has ext4');
    await world.ready('data', { size: '1Gi' });
    await expect(world.apply('data', mounted({ fsType: 'xfs' }))).rejects.toThrow('has ext4');
    await world.ready('data', { ...mounted({ fsType: 'ext4' }), attach });
  });

  it("refuses it in a set's template", async () => {
    const world = createWorld();
    world.launch({ group: 'db' });
    const more = { replicas: 1, attach: { autoScalingGroup: 'db' } };
    await applySet(world, mounted(), more);
    await world.advance('1m');
    await expect(applySet(world, mounted({ fsType: 'xfs' }), more)).rejects.toMatchObject({
      problems: [{ path: ['spec', 'templates', 'data', 'mount', 'fsType'] }],
    });
  });

  it('accepts it before the volume is formatted', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { ...mounted({ fsType: 'ext4' }), zone: 'us-east-1a' });
    await world.ready('data', { ...mounted({ fsType: 'xfs' }), attach: { instance: world.launch() } });
    expect(world.ec2.volume(volumeId).data.filesystem.type).toBe('xfs');
  });

  it('warns that a new owner changes nothing', async () => {
    const { world, attach } = await formatted();
    expect(messages(await world.apply('data', { ...mounted({ owner: 'postgres' }), attach }))).toEqual([
      expect.stringContaining('chown'),
    ]);
  });
});

describe('R22: a setting that does not reach a volume is named', () => {
  it("a template's encryption, for the members that exist", async () => {
    const world = createWorld();
    await applySet(world, { size: '1Gi', encrypted: false });
    await world.advance('1m');
    expect(messages(await applySet(world, { size: '1Gi', encrypted: true }))).toEqual([
      expect.stringMatching(/encrypted.*db-data-0/),
    ]);
  });

  it("a pool's new defaults, for the volumes that it has", async () => {
    const world = createWorld();
    await world.apply('fast', {}, 'Pool');
    await world.ready('data', { size: '1Gi', pool: 'fast' });
    expect(messages(await world.apply('fast', { defaults: { protected: true } }, 'Pool'))).toEqual([
      expect.stringContaining('keep the defaults'),
    ]);
  });

  it('encrypted: false, where the account encrypts every volume', async () => {
    const world = createWorld({ model: { encryptByDefault: true } });
    const { warnings } = await world.ready('data', { size: '1Gi', encrypted: false });
    expect(warnings).toEqual([expect.stringContaining('is encrypted')]);
  });

  it('a key that is edited while the create has no answer is delivered', async () => {
    const world = createWorld({ model: { latencies: { create: 60_000 } } });
    const kmsKeyId = '1234abcd-12ab-34cd-56ef-1234567890ab';
    await world.apply('data', { size: '1Gi' });
    await world.advance('5s');
    await world.apply('data', { size: '1Gi', kmsKeyId });
    await world.advance('30m');
    expect(world.ec2.volumes()).toMatchObject([{ kmsKeyId: expect.stringContaining(kmsKeyId) }]);
    expect((await world.status('data')).phase).toBe('Ready');
  });
});

describe('C4: apply warns of a mount below another', () => {
  const at = (path, attach) => ({ size: '1Gi', attach, mount: { path } });
  const NESTED = [expect.stringMatching(/inner.*\/data\/wal.*outer.*shr/)];

  it.each([
    ['outer', 'inner'],
    ['inner', 'outer'],
  ])('when %s is mounted and %s is applied', async (first, second) => {
    const world = createWorld();
    const paths = { outer: '/data', inner: '/data/wal' };
    await world.ready(first, at(paths[first], { instance: world.launch({ group: 'db' }) }));
    expect(messages(await world.apply(second, at(paths[second], { autoScalingGroup: 'db' })))).toEqual(NESTED);
  });

  it('within one apply, but not for a longer name or another host', async () => {
    const attach = { autoScalingGroup: 'db' };
    const documents = [
      manifest('Volume', 'outer', at('/data', attach)),
      manifest('Volume', 'inner', at('/data/wal', attach)),
      manifest('Volume', 'beside', at('/data2', attach)),
      manifest('Volume', 'elsewhere', at('/data/logs', { autoScalingGroup: 'web' })),
    ];
    expect(messages(await createWorld().call('apply', { documents }))).toEqual(NESTED);
  });

  it("among a set's templates", async () => {
    const spec = { replicas: 1, attach: { autoScalingGroup: 'db' } };
    const templates = { outer: at('/data'), inner: at('/data/wal') };
    expect(messages(await createWorld().apply('db', { ...spec, templates }, 'VolumeSet'))).toEqual(NESTED);
  });

  it('and applies all the same when EC2 cannot be asked', async () => {
    const world = createWorld();
    world.refuse('DescribeInstances', 'UnauthorizedOperation');
    expect((await world.apply('data', at('/data', { autoScalingGroup: 'db' }))).items[0].change).toBe('created');
  });
});

describe('E4: what cannot be stored or tagged is refused at apply', () => {
  const tags = (letter, length = 256, prefix = 'k') =>
    Object.fromEntries(
      Array.from({ length: 40 }, (_, n) => [`${prefix}${n}`.padEnd(127, letter), letter.repeat(length)]),
    );
  const setWith = (letter) => ({
    replicas: 1,
    templates: Object.fromEntries(Array.from({ length: 10 }, (_, n) => [`t${n}`, { size: '1Gi', tags: tags(letter) }])),
  });

  it('a set with the longest tags in ten templates', async () => {
    const world = createWorld();
    await expect(world.apply('db', setWith('語'), 'VolumeSet')).rejects.toMatchObject({
      code: 'Invalid',
      message: expect.stringContaining('400 KB'),
    });
    expect(await world.names('VolumeSet')).toEqual([]);
    await world.apply('db', setWith('a'), 'VolumeSet');
    await world.advance('2m');
    expect(world.ec2.volumes()).toHaveLength(10);
  });

  it("a volume whose tags and its pool's are more than EC2 allows", async () => {
    const world = createWorld();
    await world.apply('tagged', { defaults: { tags: tags('a', 1, 'pool') } }, 'Pool');
    await expect(world.apply('data', { size: '1Gi', pool: 'tagged', tags: tags('a', 1) })).rejects.toThrow('80 tags');
  });
});

it('R22: replaces a new volume whose zone was edited while CreateVolume was in flight', async () => {
  const world = createWorld();
  world.onCall('CreateVolume', async (proceed) => {
    await proceed();
    return new Promise(() => {});
  });
  await world.apply('data', { size: '4Gi' });
  await world.until(() => world.ec2.volumes().length === 1);
  const zone = world.ec2.volumes()[0].zone === 'us-east-1a' ? 'us-east-1b' : 'us-east-1a';
  await world.apply('data', { size: '4Gi', zone });
  await world.advance('1h');
  expect(world.ec2.volumes().map((volume) => volume.zone)).toEqual([zone]);
});
