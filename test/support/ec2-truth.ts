import { never } from '../support/world.js';

/** The instances that a volume is on, in whatever state. */
export const holders = (world, volumeId) => world.ec2.volume(volumeId).attachments.map(({ instanceId }) => instanceId);

/** The changes that EC2 accepted from our functions, oldest first. */
export const ourChanges = (world, action?) =>
  world.cloud.journal.filter(
    (change) => change.actor?.startsWith('ebs-reconciler') && (action === undefined || change.action === action),
  );

/** Makes reads miss every volume, as a lagging replica does. Answers with how to stop. */
export const hideVolumes = (world, times = Infinity) => world.onCall('DescribeVolumes', () => ({ Volumes: [] }), times);

/** An attachment that comes and goes between two of our looks. */
export function attachBriefly(world, volumeId) {
  world.ec2.attach(volumeId, world.launch());
  world.ec2.detach(volumeId);
}

export async function removeRow(world, name) {
  await world.deployment.store.write([{ remove: { kind: 'Volume', name } }]);
}

/** Puts `handle(call, proceed)` in front of every call. */
export function watch(world, handle) {
  const passOn = world.deployment.intercept;
  world.deployment.intercept = (call, proceed) => handle(call, () => passOn(call, proceed));
}

/** No call of that invocation is answered or takes effect from now on. */
export function kill(world, invocation) {
  watch(world, (call, proceed) => (call.invocation === invocation ? never() : proceed()));
  return never();
}
