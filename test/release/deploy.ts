import { toMs } from '../../functions/core/util/duration.js';
import { type DeploymentOptions, Rig } from '../../sandbox/rig/index.js';

export const newRig = (seed: number) => new Rig(seed, { faults: { staleRead: 0 } });

/** A running deployment, for a script or a test. */
export function deploy(rig: Rig, options: DeploymentOptions) {
  const deployment = rig.deploy(options);
  rig.cloud.onEvent((event) => rig.clock.at(rig.clock.now() + 200, () => deployment.deliver(event)));
  deployment.schedule();
  return {
    deployment,
    advance: (duration) => rig.runUntil(rig.clock.now() + toMs(duration)),
    async call(op, request = {}) {
      const answer = await rig.finish(deployment.request({ op, ...request }));
      if (!answer.ok) throw new Error(`${op}: ${answer.error.message}`);
      return answer.result;
    },
  };
}
