import { describe, expect, it } from 'vitest';
import { inTurn, page, standIn, volume } from './stand-in.js';

/** Each look at the record sees its next state. `undefined` is no record. */
async function waiting(line, states, operations = {}, options = {}) {
  const list = inTurn(...states.map((state) => (state ? page(state) : page())));
  const { ebsctl, requests } = await standIn({ list, ...operations }, options);
  return { ...(await ebsctl(line, options)), looks: requests.filter(({ op }) => op === 'list').length };
}

const creating = volume('data', { phase: 'Pending', reason: 'Creating', message: 'EC2 is creating it.' });
const ready = volume('data', { volumeId: 'vol-1', sizeGiB: 10, zone: 'us-east-1a' });

describe('wait', () => {
  it('prints each change once as a message, and the outcome as a result', async () => {
    expect(await waiting('wait data', [creating, creating, ready])).toMatchObject({
      code: 0,
      stderr: 'data  Pending  EC2 is creating it.\n',
      stdout: 'volume/data ready (vol-1, 10 GiB, in us-east-1a)\n',
    });
  });

  it.each(['Ready', 'Failed'])('ignores a %s that is older than the spec', async (phase) => {
    const [old, current] = [1, 2].map((n) =>
      volume('data', { phase: n === 1 ? phase : 'Ready', observedGeneration: n }, { generation: 2 }),
    );
    expect(await waiting('wait data', [old, current])).toMatchObject({ code: 0, looks: 2 });
  });

  it.each([{ phase: 'Failed' }, { phase: 'Lost' }, { phase: 'Updating', reason: 'ModificationRefused' }])(
    'fails at once, with the cause, on %o',
    async (status) => {
      const broken = volume('data', { ...status, message: 'The key is disabled.' });
      expect(await waiting('wait data', [broken, ready])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('The key is disabled.'),
      });
    },
  );

  it("gives the cause, the next try by the deployment's clock, and the remedy when time is up", async () => {
    const blocked = volume('data', {
      phase: 'Deleting',
      message: 'vol-1 is attached to i-1, and we did not attach it. Detach it there.',
      nextAttemptAt: '2040-01-01T00:04:00.000Z',
    });
    const { code, stderr } = await waiting(
      'wait data --for deleted --timeout 0',
      [blocked],
      {},
      { date: '2040-01-01T00:00:00Z' },
    );
    expect(code).toBe(1);
    expect(stderr).toContain(
      'data  Deleting  vol-1 is attached to i-1, and we did not attach it. Next try in 4m.\n                Detach it there.\n',
    );
  });

  it('does not repeat its last line when time is up', async () => {
    const { code, stderr } = await waiting('wait data --timeout 1s', [creating]);
    expect(code).toBe(1);
    expect(stderr.match(/EC2 is creating it/g)).toHaveLength(1);
  });

  it('takes a record for deleted once another has its name', async () => {
    const states = [volume('data', { phase: 'Deleting' }), volume('data', {}, { uid: 'another' })];
    expect(await waiting('wait data --for deleted', states)).toMatchObject({
      code: 0,
      stdout: 'volume/data deleted\n',
    });
  });

  it('does not take a namesake for the record that it awaits', async () => {
    expect((await waiting('wait data', [creating, volume('data', {}, { uid: 'another' })])).code).toBe(1);
  });

  it('sums up many records, and stops asking about those that are done', async () => {
    const names = Array.from({ length: 30 }, (_, n) => `v${n}`);
    const { ebsctl, requests } = await standIn({
      list: (request) => page(...request.names.map((name, n) => volume(name, n < 20 ? {} : creating.status))),
    });
    expect(await ebsctl(['wait', ...names])).toEqual({
      code: 0,
      stderr: '20 of 30 ready; 10 Creating\n',
      stdout: '30 of 30 ready\n',
    });
    expect(requests.map((request) => request.names.length)).toEqual([30, 10]);
  });

  it('redraws in place on a terminal, and leaves nothing behind', async () => {
    const { stderr } = await waiting(
      'wait data',
      [creating, creating, ready],
      {},
      { isTTY: true, env: { TERM: 'xterm' } },
    );
    expect(stderr.split('\u001b[1A\r\u001b[J')).toEqual([
      expect.stringContaining('creating'),
      expect.stringContaining('creating'),
      '',
    ]);
  });
});

describe('--wait', () => {
  it('holds a growth until the size has arrived', async () => {
    const grow = () => ({ volume: ready, sizeGiB: 20, appliesAt: new Date().toISOString(), message: 'Growing.' });
    const { stdout } = await waiting(
      'grow data --by 10Gi --wait',
      [ready, volume('data', { ...ready.status, sizeGiB: 20 })],
      { grow },
    );
    expect(stdout).toBe('volume/data growing to 20 GiB\nvolume/data ready (vol-1, 20 GiB, in us-east-1a)\n');
  });

  const ended = (result) => ({ lastMigration: { type: 'shrink', result, message: `It ended: ${result}.` } });
  const copying = volume('data', {
    phase: 'Updating',
    migration: { type: 'shrink', stage: 'copying', percent: 40 },
    ...ended('Done'),
  });
  const answer = () => ({ volume: copying, message: 'Plan.', fromGiB: 10, sizeGiB: 5, monthlySavingUsd: 0.4 });

  it.each([
    ['--to 5Gi --yes', 'Done', 0],
    ['--to 5Gi --yes', 'Failed', 1],
    ['--to 5Gi --yes', 'Cancelled', 1],
    ['--cancel', 'Cancelled', 0],
    ['--cancel', 'Done', 1],
  ])('follows shrink %s to its own end, %s', async (flags, result, code) => {
    const outcome = await waiting(`shrink data ${flags} --wait`, [copying, volume('data', ended(result))], {
      shrink: answer,
      cancel: answer,
    });
    expect(outcome).toMatchObject({ code, stderr: expect.stringContaining('[shrink: copying 40%]') });
    expect(outcome.stderr).toContain(`It ended: ${result}.`);
  });
});
