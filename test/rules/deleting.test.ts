import { describe, expect, it } from 'vitest';
import { backUpTable, ids, useTable } from '../support/fleet.js';
import { mountedAt, served, untilStage, untilStatus, writesOn } from '../support/served.js';

describe('a shrink that a restored table remembers', () => {
  async function backedUpWhileCopying() {
    const { world, host, volumeId } = await served();
    await world.call('shrink', { name: 'data', to: '20Gi' });
    await untilStage(world, 'copying');
    return { world, host, volumeId, backup: backUpTable(world) };
  }

  it('waits for a person, with the original in service (R15)', async () => {
    const { world, host, volumeId, backup } = await backedUpWhileCopying();
    useTable(world, backup);
    await world.call('resume');
    await world.advance('1h');
    expect(mountedAt(world, host)).toBe(volumeId);
    expect((await world.status('data')).reason).toBe('NeedsConfirmation');
  });

  it('keeps a successor that has since taken writes, though the shrink is cancelled (R15)', async () => {
    const { world, backup } = await backedUpWhileCopying();
    const { volumeId } = await untilStatus(world, 'data', ({ migration, phase }) => !migration && phase === 'Ready');
    expect(world.hosts.write(volumeId, { id: 'later' }).ok).toBe(true);
    useTable(world, backup);
    await world.call('resume');
    await world.call('cancel', { name: 'data' });
    await world.advance('2h');
    expect(ids(world)).toContain(volumeId);
    expect(writesOn(world, volumeId)).toEqual(['first', 'later']);
    expect(world.hosts.mounts()).toMatchObject([{ volumeId }]);
  });
});
