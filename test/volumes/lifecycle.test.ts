import { describe, expect, it } from 'vitest';
import { createWorld } from '../support/world.js';

describe.each([true, false])('a volume, with events: %s', (events) => {
  it('is created, attached, grown, moved to another host and deleted', async () => {
    const world = createWorld({ events });
    const [first, second] = [world.launch(), world.launch()];
    const { volumeId } = await world.ready('data', { size: '10Gi', attach: { instance: first } });
    const holders = () => world.ec2.volume(volumeId).attachments.map(({ instanceId }) => instanceId);
    expect(holders()).toEqual([first]);

    await world.ready('data', { size: '20Gi', attach: { instance: second } });
    expect(holders()).toEqual([second]);
    expect(world.ec2.volume(volumeId).sizeGiB).toBe(20);

    await world.delete('data');
    await world.advance('4m');
    expect(world.ec2.volumes()).toEqual([]);
    expect(await world.names()).toEqual([]);
    expect(world.ec2.snapshots()).toHaveLength(1);

    await world.advance('7d10m');
    expect(world.ec2.snapshots()).toEqual([]);
    expect(await world.names('Trash')).toEqual([]);
  });
});
