import { describe, expect, it } from 'vitest';
import { removeRow } from '../support/fleet.js';
import { MOUNT } from '../support/served.js';
import { createWorld } from '../support/world.js';

/** The service `db` runs on the volumes of these names, each mounted at /NAME. */
async function sharing(...names) {
  const world = createWorld();
  const host = world.launch();
  const spec = (path) => ({ size: '10Gi', attach: { instance: host }, mount: { ...MOUNT, path } });
  for (const name of names) await world.apply(name, spec(`/${name}`));
  await world.advance('15m');
  expect(world.hosts.services(host)).toEqual(['db']);
  const paths = () =>
    world.hosts
      .mounts(host)
      .map(({ path }) => path)
      .sort();
  return { world, host, spec, paths };
}

const EDITS = {
  'a path that holds files': ({ world, host, spec }) => {
    world.hosts.host(host).occupiedPaths.add('/taken');
    return world.apply('data', spec('/taken'));
  },
  'a mistyped instance': ({ world, spec }) =>
    world.apply('data', { ...spec('/data'), attach: { instance: 'i-0123456789abcdef0' } }),
};

describe.each(Object.keys(EDITS))('a shared service, while an edit to %s is blocked', (edit) => {
  async function blocked() {
    const setup = await sharing('data', 'wal');
    await EDITS[edit](setup);
    await setup.world.advance('15m');
    expect((await setup.world.status('data')).phase).toBe('Updating');
    return setup;
  }

  it('runs again after its other volume is deleted', async () => {
    const { world, host, paths } = await blocked();
    await world.delete('wal');
    await world.advance('20m');
    expect([paths(), world.hosts.services(host)]).toEqual([['/data'], ['db']]);
  });

  it('runs again after its other volume has moved to another path', async () => {
    const { world, host, spec, paths } = await blocked();
    await world.apply('wal', spec('/log'));
    await world.advance('20m');
    expect([paths(), world.hosts.services(host)]).toEqual([['/data', '/log'], ['db']]);
  });

  it('comes back after a reboot', async () => {
    const { world, host } = await blocked();
    world.ec2.reboot(host);
    expect(world.hosts.services(host)).toEqual(['db']);
  });

  it('R23: stays down while its other volume is missing', async () => {
    const { world, host } = await blocked();
    const { volumeId } = await world.status('wal');
    world.refuse('AttachVolume', 'RequestLimitExceeded');
    world.ec2.detach(volumeId, { force: true });
    await world.advance('30m');
    expect(world.hosts.services(host)).toEqual([]);
  });
});

it('follows a refused change of path once the host allows it', async () => {
  const setup = await sharing('data', 'wal');
  const { world, host, paths } = setup;
  await EDITS['a path that holds files'](setup);
  await world.advance('15m');
  world.hosts.host(host).occupiedPaths.clear();
  await world.advance('6m');
  expect([paths(), world.hosts.services(host)]).toEqual([['/taken', '/wal'], ['db']]);
});

it('reports a service that the guard of a volume with no record holds back', async () => {
  const { world, host } = await sharing('data', 'wal', 'forgotten');
  await removeRow(world, 'forgotten');
  await world.delete('wal');
  await world.advance('1h');
  expect(world.hosts.services(host)).toEqual([]);
  expect(await world.status('data')).toMatchObject({ reason: 'ServiceFailed' });
});
