import { describe, expect, it } from 'vitest';
import { replay } from '../../bench/auto-grow.js';
import { done, filesystemGiB, GIB, served } from '../support/served.js';
import { createWorld, manifest } from '../support/world.js';

const growing = (rule = {}, more = {}, world = createWorld()) =>
  served({ autoGrow: { max: '1Ti', ...rule }, ...more }, { world, usedGiB: 0 });
const warnings = async (world) => (await world.status('data')).warnings ?? [];
const blocks = (world) => world.events('Volume Blocked').map(({ reason }) => reason);

/** Starts from data that has been there all along, so that no rate is inferred from it. */
async function holding(usedGiB, ...rest) {
  const scene = await growing(...rest);
  scene.world.hosts.fill(scene.volumeId, { usedBytes: usedGiB * GIB });
  return scene;
}

/** Answers with the minutes spent full. */
async function write({ world, volumeId }, giBPerHour, minutes, isDone = () => false) {
  let full = 0;
  for (let minute = 0; minute < minutes && !isDone(); minute++) {
    if (!world.hosts.write(volumeId, { bytes: Math.round((giBPerHour * GIB) / 60) }).ok) full++;
    await world.advance('1m');
  }
  return full;
}

async function spendModifications({ world, spec }, count) {
  for (let spent = 1; spent <= count; spent++) await world.ready('data', { ...spec, iops: 3000 + spent });
}

describe('autoGrow', () => {
  it.each([
    [{}, 73, 100],
    [{}, 75, 125],
    [{ at: '50%', by: '10Gi' }, 47, 110],
    [{ by: '100%' }, 75, 200],
    [{ max: '110Gi' }, 75, 110],
  ])('with %j and %i GiB of data gives %i GiB', async (rule, usedGiB, sizeGiB) => {
    const { world, volumeId } = await holding(usedGiB, rule);
    await world.advance('3m');
    expect(filesystemGiB(world, volumeId)).toBe(sizeGiB);
    await world.advance('1h');
    expect(done(world, 'ModifyVolume')).toHaveLength(sizeGiB > 100 ? 1 : 0);
  });

  it('grows for inodes too', async () => {
    const { world, volumeId } = await growing();
    world.hosts.fill(volumeId, { usedInodes: 0.85 * world.hosts.use(volumeId).inodes });
    await world.advance('3m');
    expect(filesystemGiB(world, volumeId)).toBe(125);
  });

  it('is not undone by applying the manifest again', async () => {
    const { world, spec, volumeId } = await holding(80);
    await world.advance('3m');
    expect(await world.apply('data', spec)).toMatchObject({ items: [{ change: 'unchanged' }], warnings: [] });
    expect((await world.ready('data', { ...spec, tags: { a: 'b' } })).sizeGiB).toBe(125);
    expect(filesystemGiB(world, volumeId)).toBe(125);
  });

  it('grows before the threshold when the disk would fill between two samples', async () => {
    const scene = await holding(10, { at: '95%' });
    expect(await write(scene, 200, 35)).toBe(0);
  });

  it('does not take a burst for the rate of the day', async () => {
    const scene = await holding(60);
    expect(await write(scene, 200, 6)).toBe(0);
    await scene.world.advance('2h');
    expect(filesystemGiB(scene.world, scene.volumeId)).toBeLessThan(160);
  });

  it('takes what the pool has left, warns, and goes on when it has more', async () => {
    const world = createWorld();
    await world.apply('main', { capacity: '110Gi' }, 'Pool');
    const scene = await holding(74, {}, { pool: 'main' }, world);
    await write(scene, 4, 180);
    expect(filesystemGiB(world, scene.volumeId)).toBe(110);
    expect(await warnings(world)).toEqual([expect.stringContaining('the pool main is full')]);

    await world.apply('main', { capacity: '1Ti' }, 'Pool');
    await world.advance('5m');
    expect(filesystemGiB(world, scene.volumeId)).toBeGreaterThan(130);
    expect(await warnings(world)).toEqual([]);
  });

  it('takes a larger step with its last modification of the day', async () => {
    const sizes = [];
    for (const spent of [0, 3]) {
      const scene = await growing();
      await spendModifications(scene, spent);
      scene.world.hosts.fill(scene.volumeId, { usedBytes: 15 * GIB });
      await write(scene, 5, 750);
      sizes.push(filesystemGiB(scene.world, scene.volumeId));
    }
    // The last one has to hold 5 GiB an hour for the 12 hours until the first is a day old.
    expect(sizes[0]).toBeLessThan(145);
    expect(sizes[1]).toBeGreaterThan((70 + 5 * 12) / 0.8);
  });

  it.each([
    ['max is reached', { max: '100Gi' }, 0, 'autoGrow.max'],
    ['the budget is spent', {}, 4, 'EC2 allows another growth'],
  ])('warns once, hours ahead, when %s', async (_, rule, spent, cause) => {
    const scene = await growing(rule);
    const { world, volumeId } = scene;
    await spendModifications(scene, spent);
    world.hosts.fill(volumeId, { usedBytes: 40 * GIB });
    expect(await write(scene, 8, 180)).toBe(0);
    expect(await warnings(world)).toEqual([expect.stringContaining(cause)]);
    expect(blocks(world)).toEqual(['WillFill']);
  });

  it('warns when the disk will fill before EC2 has finished optimizing', async () => {
    const scene = await holding(1600, { max: '16Ti', by: '1Gi', at: '90%' }, { size: '2000Gi' });
    await scene.world.call('grow', { name: 'data', by: '1Gi' });
    expect(await write(scene, 100, 90)).toBe(0);
    expect(await warnings(scene.world)).toEqual([expect.stringContaining('optimizing')]);
  });

  it('does not grow a paused volume', async () => {
    const { world } = await holding(90);
    await world.call('pause', { name: 'data' });
    await world.advance('20m');
    expect(done(world, 'ModifyVolume')).toEqual([]);
  });

  it('does not keep growing a volume whose filesystem cannot follow', async () => {
    for (const refusal of ['GrowFailed', 'UnsupportedLayout']) {
      const { world, host } = await holding(90);
      world.hosts.refuse(host, 'grow', refusal);
      await world.advance('2h');
      expect(done(world, 'ModifyVolume')).toHaveLength(1);
    }
  });

  it('grows an imported root volume', async () => {
    const world = createWorld();
    const [{ volumeId }] = world.ec2.instance(world.launch()).attachments;
    world.ec2.tag(volumeId, { 'ebs-reconciler:deployment': 'default' });
    await world.ready('root', { volumeId, autoGrow: { max: '50Gi' } });
    world.hosts.fill(volumeId, { usedBytes: 7 * GIB });
    await world.advance('3m');
    expect(filesystemGiB(world, volumeId)).toBe(10);
  });

  it('spends no minute full on a bursty curve, at under 1.3 times the ideal cost', async () => {
    const { minutesFull, paidGiBHours, idealGiBHours } = await replay('autoGrow', 'bursty', 2);
    expect(minutesFull).toBe(0);
    expect(paidGiBHours / idealGiBHours).toBeLessThan(1.3);
  });
});

describe('sampling', () => {
  async function fleet(hostCount, volumesAHost, model = {}) {
    const world = createWorld({ model });
    const hosts = Array.from({ length: hostCount }, () => world.launch());
    const documents = hosts.flatMap((instance, host) =>
      Array.from({ length: volumesAHost }, (_, index) =>
        manifest('Volume', `data-${host}-${index}`, {
          size: '10Gi',
          attach: { instance },
          mount: { path: `/data${index}` },
          autoGrow: { max: '20Gi' },
        }),
      ),
    );
    await world.call('apply', { documents });
    await world.advance('5m');
    for (const { id } of world.ec2.volumes()) world.hosts.fill(id, { usedBytes: 8 * GIB });
    const grown = () => world.ec2.volumes().filter(({ sizeGiB }) => sizeGiB > 10);
    return { world, hosts, grown };
  }

  it('takes one command for many volumes and hosts, every two minutes', async () => {
    const { world, grown } = await fleet(4, 3);
    await world.advance('2m');
    expect(grown()).toHaveLength(12);
    // The first audit checks the mounts of every host too, and later ones only of a few.
    await world.advance('10m');
    const toAllHosts = () => done(world, 'SendCommand').filter(({ input }) => input.InstanceIds.length === 4).length;
    const before = toAllHosts();
    await world.advance('10m');
    expect(toAllHosts() - before).toBe(5);
  });

  it('reaches every volume of a host that has more than one command takes', async () => {
    const { world, grown } = await fleet(1, 102, { attachmentSlots: 128 });
    await world.advance('2m');
    expect(grown()).toHaveLength(102);
  });

  it.each(['setAgentRunning', 'setHung'])('goes on for the others when one host is silent (%s)', async (control) => {
    const { world, hosts, grown } = await fleet(4, 1);
    world.hosts[control](hosts[1], control === 'setHung');
    await world.advance('20m');
    expect(grown()).toHaveLength(3);
    const blind = world.events('Volume Blocked').filter(({ reason }) => reason === 'AgentUnreachable');
    expect(blind).toMatchObject([{ name: 'data-1-0' }]);
  });

  it('raises no warning for a stopped host, whose disk cannot fill', async () => {
    const { world, host } = await growing();
    world.ec2.stop(host);
    await world.advance('1h');
    expect([await warnings(world), blocks(world)]).toEqual([[], []]);
  });

  it('mounts again what it finds unmounted', async () => {
    const { world, host, volumeId } = await growing();
    world.hosts.unmount(volumeId);
    await world.advance('3m');
    expect([world.hosts.mountOf(volumeId).path, world.hosts.services(host)]).toEqual(['/data', ['db']]);
  });
});
