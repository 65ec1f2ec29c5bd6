import type { ApiRequest } from '../functions/core/api/operations.js';
import { API_VERSION, type Kind, type Specs } from '../functions/core/api/spec.js';
import { hostTag } from '../functions/core/ebs/tags.js';
import type { Launch } from '../sandbox/model/ec2-controls.js';
import { Rig } from '../sandbox/rig/index.js';

/** This delay is our assumption, because AWS promises no delivery time for events. */
const EVENT_DELAY_MS = 500;

/** Starts one deployment with its schedules running. The model has its default latencies and stale reads. */
export function startAccount(seed: number, { events = true } = {}) {
  const rig = new Rig(seed);
  const deployment = rig.deploy();
  const { cloud, clock } = rig;
  if (events) cloud.onEvent((event) => clock.at(clock.now() + EVENT_DELAY_MS, () => deployment.deliver(event)));
  deployment.schedule();

  const request = async (body: ApiRequest): Promise<void> => {
    const answer = await rig.finish(deployment.request(body));
    if (!answer.ok) throw new Error(`${body.op} was refused: ${answer.error.message}`);
  };
  return {
    rig,
    request,
    apply: <K extends Kind>(kind: K, name: string, spec: Specs[K]) =>
      request({ op: 'apply', documents: [{ apiVersion: API_VERSION, kind, metadata: { name }, spec }] }),
    launch: (launch: Launch) =>
      cloud.ec2.launch({ ...launch, tags: { [hostTag(deployment.settings.deployment)]: 'true' } }),
  };
}
