import { expect, it, vi } from 'vitest';
import { hostTag } from '../../functions/core/ebs/tags.js';
import { MINUTE, SECOND } from '../../functions/core/util/time.js';
import { manifest } from '../support/world.js';
import { claims, openSandbox } from './ebsctl.js';

const QUICK = { latencies: { snapshot: 1000 } };
const until = (condition) => vi.waitUntil(condition, { timeout: 100_000, interval: 20 });

/** Final snapshots cost most of the calls, so only one volume in ten keeps one. */
const declared = (name, n) =>
  JSON.stringify(
    manifest('Volume', name, { size: '3Gi', zone: 'us-east-1a', keepSnapshotFor: n % 10 === 0 ? '7d' : 0 }),
  );

it('deletes claims whose volumes are attached: ours at once, and theirs when they let go', {
  timeout: 600_000,
}, async () => {
  const { sandbox, ec2, ebsctl } = await openSandbox(QUICK);
  const host = ec2.launch({ tags: { [hostTag('default')]: '' } });
  await ebsctl('apply -f - --zone us-east-1a', claims('ours', 'theirs'));
  await ebsctl(`attach ours --instance ${host}`);
  await sandbox.advance(20 * SECOND);
  expect(
    ec2
      .volumes()
      .map(({ state }) => state)
      .sort(),
  ).toEqual(['available', 'in-use']);
  const { id } = ec2.volumes().find(({ state }) => state === 'available');

  // They attach it at the last moment, so that EC2 itself answers VolumeInUse.
  const stop = sandbox.intercept(({ action, input }) => {
    if (action !== 'DeleteVolume' || input.VolumeId !== id) return undefined;
    stop();
    ec2.attach(id, host);
    return undefined;
  });
  await ebsctl('delete ours theirs --yes');
  await ebsctl('sandbox advance 10m');
  expect(JSON.stringify(sandbox.log)).toContain('VolumeInUse');
  expect(ec2.volumes()).toMatchObject([{ id, attachments: [{ instanceId: host, state: 'attached' }] }]);
  expect(await ebsctl('get volumes')).toMatch(new RegExp(`theirs +Deleting .*attached to ${host}`));

  ec2.detach(id);
  await sandbox.advance(8 * MINUTE);
  expect(ec2.volumes()).toEqual([]);
  expect(JSON.parse(await ebsctl('get volumes -o json'))).toEqual({ items: [] });
});

it('leaks no volume in 200 races between a create and a delete, with no event to help', {
  timeout: 600_000,
}, async () => {
  const { sandbox, ec2, ebsctl } = await openSandbox(QUICK);
  sandbox.dropEvents();
  const EACH = 40;
  const made = (round) =>
    ec2.volumes({ deleted: true }).filter(({ tags }) => tags['ebs-reconciler:name'].startsWith(round));

  /** `interfere(call, deleted)` sees the worker's calls, and the delete is sent once `isTime()`. */
  async function race(round, interfere, isTime) {
    const names = Array.from({ length: EACH }, (_, n) => `${round}-${n}`);
    let open: () => void;
    const deleted = new Promise<void>((resolve) => {
      open = resolve;
    });
    const stop = sandbox.intercept((call) =>
      call.caller?.endsWith('reconcile') ? interfere(call, deleted) : undefined,
    );
    try {
      await ebsctl('apply -f -', names.map(declared).join('\n---\n'));
      await until(isTime);
      await ebsctl(`delete ${names.join(' ')} --yes`);
    } finally {
      open();
      stop();
    }
    await sandbox.advance(10 * SECOND);
  }

  await race(
    'before',
    (_, deleted) => deleted,
    () => true,
  );
  expect(made('before')).toEqual([]);

  for (const [round, loseReply] of [
    ['during', false],
    ['lost-during', true],
  ]) {
    let held = 0;
    const hold = async ({ action }, deleted) => {
      if (action !== 'CreateVolume') return undefined;
      held++;
      await deleted;
      return { loseReply };
    };
    await race(round, hold, () => held >= EACH);
    expect(made(round)).toHaveLength(EACH);
  }

  for (const [round, loseReply] of [
    ['after', false],
    ['lost-after', true],
  ]) {
    const answer = ({ action }) => (action === 'CreateVolume' ? { loseReply } : undefined);
    await race(round, answer, () => made(round).length >= EACH);
    expect(made(round)).toHaveLength(EACH);
  }

  await sandbox.advance(7 * MINUTE);
  expect(ec2.volumes()).toEqual([]);
  expect(JSON.parse(await ebsctl('get volumes -o json'))).toEqual({ items: [] });
});
