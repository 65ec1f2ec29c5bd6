import { expect, it } from 'vitest';
import { control } from '../../sandbox/control.js';
import { setUp } from '../model/support.js';

const deployment = 'default';
const OURS = { 'ebs-reconciler:deployment': deployment };
const conditionOf = ({ data }) => data.filesystem.condition;

it('damages the filesystem of the volume that is named, and of no other', () => {
  const { cloud, ec2, hosts } = setUp();
  const host = ec2.launch();
  for (const name of ['data', 'wal']) {
    const id = ec2.seedVolume({ tags: { ...OURS, 'ebs-reconciler:name': name } });
    ec2.attach(id, host);
    hosts.mount(id, `/${name}`);
  }
  control(cloud, { action: 'damage', deployment, name: 'wal' });
  expect(ec2.volumes().map((volume) => conditionOf(volume) === 'damaged')).toEqual([false, true]);
  expect(() => control(cloud, { action: 'damage', deployment, name: 'other' })).toThrow('No volume named');
});

it("corrupts one snapshot by its id, or all of a backup's snapshots by the backup's name", () => {
  const { cloud, ec2 } = setUp();
  const take = (backup, seed = { filesystem: {} }) =>
    ec2.takeSnapshot(ec2.seedVolume(seed), { ...OURS, 'ebs-reconciler:backup': backup });
  const ids = [take('first'), take('first'), take('second'), take('second')];
  const corrupt = (target) => control(cloud, { action: 'corrupt', deployment, target });
  corrupt('backup/first');
  corrupt(ids[3]);
  expect(ec2.snapshots().map(conditionOf)).toEqual(['damaged', 'damaged', 'clean', 'damaged']);
  expect(() => corrupt('third')).toThrow('no snapshot or backup');
  expect(() => corrupt(take('blank', {}))).toThrow('holds no filesystem');
});
