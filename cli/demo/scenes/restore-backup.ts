import type { Scene } from '../stage.js';

export const restoreBackup: Scene = {
  title: 'Back up a database, damage it, and restore it',
  async play(stage) {
    const { hosts, ec2: model } = stage.sandbox.cloud;
    const mounted = () => hosts.mounts().find(({ path }) => path === '/var/lib/postgresql');
    const { volumeId: damagedId = '', instanceId: host = '' } = mounted() ?? {};
    hosts.write(damagedId, { id: 'second order', through: 'mount' });

    await stage.ebsctl('backup pg-data --consistency Filesystem');
    const [backup] = await stage.client.list('Backup');
    await stage.settle(`backup/${backup?.metadata.name}`);
    stage.check(await stage.ec2.hasSnapshotOf(damagedId), 'EC2 has a completed snapshot of the volume.');

    stage.say('A bad deploy drops the table of orders.');
    hosts.write(damagedId, { id: 'drop table', through: 'mount' });
    await stage.ebsctl('restore pg-data --at now --yes');
    await stage.settle('pg-data');

    const writes = model.volume(mounted()?.volumeId ?? '')?.data.writes ?? [];
    const isAsBefore =
      writes.includes('first order') && writes.includes('second order') && !writes.includes('drop table');
    stage.check(
      isAsBefore && hosts.services(host).includes('postgresql'),
      'The mounted volume has every order and none of the damage, and postgresql is running.',
    );
    stage.check(
      model.volume(damagedId)?.data.writes.includes('drop table') === true,
      'The damaged volume is kept, so "ebsctl restore pg-data --undo" can switch back to it.',
    );
  },
};
