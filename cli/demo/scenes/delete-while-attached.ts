import { MINUTE, SECOND } from '../../../functions/core/util/time.js';
import type { Scene } from '../stage.js';

export const deleteWhileAttached: Scene = {
  title: 'Delete a claim while its volume is in use',
  async play(stage) {
    stage.say('Kubernetes once gave up for good when EC2 answered VolumeInUse, and the volume leaked.');
    await stage.ebsctl('apply -f examples/demo/claim.yaml --zone us-east-1a');
    await stage.settle('claim');
    const { id } = await stage.ec2.only('claim');

    const host = stage.ec2.launch();
    stage.say(`Someone attaches it to ${host} by hand.`);
    await stage.ec2.attach(id, host);
    await stage.sandbox.advance(10 * SECOND);
    await stage.ebsctl('delete claim --yes');
    await stage.skip(20 * MINUTE);
    await stage.showStatus('claim');
    stage.check(
      (await stage.ec2.find(id))?.instanceId === host,
      'The volume is still attached: we do not detach what someone else attached.',
    );

    stage.say('They detach it.');
    await stage.ec2.detach(id);
    await stage.untilDeleted('claim');
    const isGone = !(await stage.ec2.find(id));
    stage.check(isGone && (await stage.ec2.hasSnapshotOf(id)), 'The volume is gone, and a final snapshot remains.');
  },
};
