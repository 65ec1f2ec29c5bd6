import type { Scene } from '../stage.js';

export const shrink: Scene = {
  title: 'Shrink a volume, which EBS cannot',
  async play(stage) {
    const { hosts, ec2: model } = stage.sandbox.cloud;
    const { id: originalId, instanceId: host = '' } = await stage.ec2.only('pg-data');
    await stage.ebsctl('shrink pg-data --to 20Gi --yes');
    await stage.settle('pg-data');

    const successorId = hosts.mounts(host).find(({ path }) => path === '/var/lib/postgresql')?.volumeId ?? '';
    const successor = await stage.ec2.find(successorId);
    const hasData = model.volume(successorId)?.data.writes.includes('first order') === true;
    stage.check(
      successor?.sizeGiB === 20 && hasData && hosts.services(host).includes('postgresql'),
      'A volume of 20 GiB is mounted at the same path with the same data, and postgresql is running.',
    );
    stage.check(
      (await stage.ec2.find(originalId))?.sizeGiB === 200,
      'The original volume stays in the trash for now, so it can be restored.',
    );
  },
};
