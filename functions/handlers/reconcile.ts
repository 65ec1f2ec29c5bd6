import { connectAutoScaling } from '../aws/sdk/autoscaling.js';
import { connectEc2 } from '../aws/sdk/ec2.js';
import { connectEvents } from '../aws/sdk/events.js';
import { connectSsm } from '../aws/sdk/ssm.js';
import type { Ports } from '../engine/ports.js';
import { runWorker } from '../engine/worker/run.js';
import type { Clients } from './assemble.js';
import { defineHandler, type Handler } from './handler.js';

export const clients: Clients = {
  ec2: connectEc2,
  autoScaling: connectAutoScaling,
  ssm: connectSsm,
  events: connectEvents,
};

/** The worker ignores its event, because the table says what is due. */
export function createHandler(ports: Ports): Handler<void> {
  return defineHandler(ports, (_, deadline) => runWorker(ports, deadline));
}
