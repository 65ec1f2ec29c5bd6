import { connectAutoScaling } from '../aws/sdk/autoscaling.js';
import { connectEc2 } from '../aws/sdk/ec2.js';
import { connectSsm } from '../aws/sdk/ssm.js';
import type { Answer } from '../core/api/errors.js';
import { handleRequest } from '../engine/api/handle.js';
import type { Ports } from '../engine/ports.js';
import type { Clients } from './assemble.js';
import { defineHandler, type Handler } from './handler.js';

/**
 * SSM is for a shrink, which asks the host how full the filesystem is before it accepts. Auto Scaling is for the
 * previews that say whether a group has a host for the volume.
 */
export const clients: Clients = { ec2: connectEc2, autoScaling: connectAutoScaling, ssm: connectSsm };

export function createHandler(ports: Ports): Handler<Answer<unknown>> {
  return defineHandler(ports, (request) => handleRequest(ports, request));
}
