import { describe, expect, it } from 'vitest';
import { applyPolicy, backUp, backups, completed, database } from './support.js';

describe('the link that a removed row leaves behind', () => {
  /** The row of a policy's unfinished backup is damaged. The audit rebuilds it from its failed snapshots. */
  async function rebuiltAsFailed() {
    const { world } = await database();
    await applyPolicy(world);
    world.cloud.injectOnce('failedSnapshot');
    world.refuse('DeleteSnapshot', 'IncorrectState');
    const row = () => world.deployment.store.items('Backup')[0];
    await world.advance('50m');
    for (let turns = 0; turns < 60 && row()?.body.stage.retry === undefined; turns++) await world.advance('5s');
    await world.deployment.store.write([{ put: { ...row(), body: '{' } }]);
    await world.advance('25m');
    expect((await backups(world)).map(({ status }) => [status.phase, status.volumes])).toEqual([['Failed', []]]);
    return world;
  }

  it('holds up no later backup of the volumes', async () => {
    expect((await backUp(await rebuiltAsFailed())).phase).toBe('Ready');
  });

  it('makes the policy skip no run', async () => {
    const world = await rebuiltAsFailed();
    await world.advance('45m');
    expect(await completed(world)).toHaveLength(1);
  });
});
