import { describe, expect, it } from 'vitest';
import { MemoryStore } from '../../sandbox/memory-store.js';
import { ourChanges, watch } from '../support/ec2-truth.js';
import { createWorld, manifest, never } from '../support/world.js';

const applyMany = (world, count, spec = { size: '1Gi' }) =>
  world.call('apply', { documents: Array.from({ length: count }, (_, n) => manifest('Volume', `v${n}`, spec)) });

describe('two workers', () => {
  it('leave the work to the one that has the lease', async () => {
    const world = createWorld();
    const creators = new Set();
    watch(world, (call, proceed) => {
      if (call.action === 'CreateVolume') creators.add(call.invocation);
      return proceed();
    });
    await applyMany(world, 10);
    for (let n = 0; n < 5; n++) world.deployment.startWorker();
    await world.advance('30s');
    expect([creators.size, world.ec2.volumes().length]).toEqual([1, 10]);
  });

  it('do nothing twice even when the lease stops neither', async () => {
    const world = createWorld();
    const isLease = ({ kind, name }) => kind === 'System' && name === 'lease';
    watch(world, async ({ service, action, input }, proceed) => {
      if (action === 'get' && input[0].some(isLease)) return [undefined];
      if (action === 'write' && input[0].some(({ put }) => put && isLease(put))) return true;
      if (service === 'dynamodb' || service === 'ec2') await world.rig.clock.sleep(world.rig.random() * 50);
      return proceed();
    });
    await applyMany(world, 5, { size: '1Gi', attach: { instance: world.launch() } });
    for (let n = 0; n < 3; n++) world.deployment.startWorker();
    await world.advance('30s');
    await world.call('deleteMany', { kind: 'Volume', names: await world.names() });
    for (let n = 0; n < 3; n++) world.deployment.startWorker();
    await world.advance('4m');
    expect(world.ec2.volumes()).toEqual([]);
    for (const action of ['CreateVolume', 'AttachVolume', 'CreateSnapshot', 'DeleteVolume'])
      expect(world.cloud.counts.calls[action], action).toBe(5);
  });
});

describe('a wake-up', () => {
  it('is not lost at any step of a worker that is on its way out', async () => {
    let raced = 0;
    for (let step = 1; raced === step - 1; step++) {
      const world = createWorld({ events: false });
      let calls = 0;
      watch(world, async (call, proceed) => {
        if (call.invocation.name === 'reconcile' && ++calls === step) {
          raced++;
          await world.deployment.request({ op: 'apply', documents: [manifest('Volume', 'data', { size: '1Gi' })] });
        }
        return proceed();
      });
      world.deployment.startWorker();
      await world.advance('10s');
      expect(world.ec2.volumes(), `step ${step}`).toHaveLength(raced === step ? 1 : 0);
    }
    expect(raced).toBeGreaterThan(5);
  });

  it('does not wait for an index that lags', async () => {
    const world = createWorld({ events: false });
    world.deployment.store = new MemoryStore({ indexLag: { now: world.now, delayMs: () => 40_000 } });
    await world.apply('data', { size: '1Gi', attach: { instance: world.launch() } });
    await world.advance('15s');
    expect(world.ec2.volumes()).toMatchObject([{ attachments: [{ state: 'attached' }] }]);
  });

  it('that fails is made up for by the schedule', async () => {
    const world = createWorld({ events: false });
    world.refuse('Invoke', 'TooManyRequestsException', 1);
    await world.apply('data', { size: '1Gi' });
    await world.advance('30s');
    expect(world.ec2.volumes()).toEqual([]);
    await world.advance('40s');
    expect(world.ec2.volumes()).toHaveLength(1);
  });
});

describe('trouble', () => {
  it('with one slow call holds up no other volume', async () => {
    const world = createWorld();
    world.onCall('CreateVolume', async (proceed) => {
      await world.rig.clock.sleep(14_000);
      return proceed();
    });
    await applyMany(world, 4, { size: '1Gi', attach: { instance: world.launch() } });
    await world.advance('13s');
    expect(world.ec2.volumes().map(({ state }) => state)).toEqual(['in-use', 'in-use', 'in-use']);
  });

  it('with writes that land and then fail their condition, as a retry by the SDK does, delays nothing (R12)', async () => {
    const world = createWorld();
    world.onCall('write', async (proceed) => (await proceed()) && proceed(), Infinity);
    await world.apply('data', { size: '1Gi', attach: { instance: world.launch() } });
    await world.advance('15s');
    expect(world.ec2.volumes()).toMatchObject([{ attachments: [{ state: 'attached' }] }]);
  });

  it('with storing an intent sends no call', async () => {
    const world = createWorld();
    const storesIntent = ({ action, input }) => action === 'write' && JSON.stringify(input).includes('"intent"');
    watch(world, (call, proceed) => (storesIntent(call) ? Promise.reject(new Error('The table is down.')) : proceed()));
    await world.apply('data', { size: '1Gi' });
    await world.advance('2m');
    expect(ourChanges(world)).toEqual([]);
  });

  it.each(['before', 'after'])(
    "that kills the worker %s any one call of a volume's life leaks nothing",
    async (when) => {
      let killed = 0;
      for (let step = 1; killed === step - 1; step++) {
        const world = createWorld({ events: false });
        let [calls, victim] = [0, undefined];
        watch(world, async (call, proceed) => {
          if (call.invocation === victim) return never();
          const isChange =
            call.service === 'ec2'
              ? !call.action.startsWith('Describe')
              : JSON.stringify(call.input).includes('"intent"');
          if (call.invocation.name !== 'reconcile' || !isChange || ++calls !== step) return proceed();
          [killed, victim] = [killed + 1, call.invocation];
          if (when === 'after') await proceed();
          return never();
        });
        await world.apply('data', { size: '1Gi', attach: { instance: world.launch() } });
        await world.until(() => world.events('Volume Ready').length > 0, '10m');
        await world.delete('data');
        await world.advance('15m');
        expect(world.ec2.volumes({ deleted: true }), `step ${step}`).toMatchObject([{ state: 'deleted' }]);
        expect([world.ec2.snapshots().length, await world.names()]).toEqual([1, []]);
      }
      expect(killed).toBeGreaterThanOrEqual(10);
    },
  );
});

describe('a converged fleet', () => {
  it('costs no mutating call, no worker and no write for any volume (P5)', async () => {
    const world = createWorld();
    await applyMany(world, 8, { size: '10Gi', tags: { team: 'a' }, attach: { instance: world.launch() } });
    await world.advance('1m');
    await world.call('grow', { name: 'v0', by: '1Gi' });
    await world.call('detach', { name: 'v1' });
    await world.delete('v2');
    await world.advance('30m');

    const unexpected = [];
    watch(world, (call, proceed) => {
      const { service, action, input, invocation } = call;
      const writesRecord = action === 'write' && input[0].some(({ put }) => put?.kind !== 'System');
      if (writesRecord || invocation.name === 'reconcile' || (service === 'ec2' && !action.startsWith('Describe')))
        unexpected.push(call);
      return proceed();
    });
    await world.advance('6h');
    expect(unexpected).toEqual([]);
  });
});

describe.each([[{}], [{ name: 'data' }]])('a pause of %j', (scope) => {
  it('stores what is asked, and changes nothing until it ends', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '1Gi', attach: { instance: world.launch() } });
    await world.call('pause', scope);
    const before = ourChanges(world).length;
    await world.apply('data', { size: '2Gi' });
    await world.advance('2h');
    expect(ourChanges(world)).toHaveLength(before);
    expect((await world.status('data')).reason).toBe('Paused');

    await world.call('resume', scope);
    await world.advance('20s');
    expect(world.ec2.volume(volumeId)).toMatchObject({ sizeGiB: 2, attachments: [] });
  });
});
