import { TAG } from '../../../functions/core/ebs/tags.js';
import type { Scene } from '../stage.js';

export const deleteWhileCreating: Scene = {
  title: 'Delete a claim while its volume is being created',
  async play(stage) {
    stage.say('In Kubernetes, such a volume could stay for ever, with nothing pointing to it.');
    const applied = stage.ebsctl('apply -f examples/demo/claim.yaml');
    let created: string | undefined;
    let deleted: Promise<void> | undefined;

    const stop = stage.sandbox.intercept(({ action }) => {
      if (action !== 'CreateVolume') return undefined;
      stop();
      const deleteNow = async () => {
        await applied;
        created = stage.sandbox.cloud.ec2.volumes().find(({ tags }) => tags[TAG.name] === 'claim')?.id;
        stage.say(`EC2 creates ${created}, but its reply is lost. At that very moment:`);
        await stage.ebsctl('delete claim --yes');
      };
      return {
        loseReply: true,
        beforeReply() {
          deleted = deleteNow();
          // The sandbox only has to wait for the delete. If the delete fails, `await deleted` below reports that.
          return Promise.allSettled([deleted]);
        },
      };
    });
    await applied;
    await stage.until('EC2 is asked for a volume', () => deleted !== undefined);
    await deleted;

    await stage.untilDeleted('claim');
    const isLeft = (await stage.ec2.named('claim')).length > 0;
    stage.check(created !== undefined && !isLeft, `${created} was found and deleted. Nothing leaked.`);
  },
};
