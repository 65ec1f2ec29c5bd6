import { Logger } from '@aws-lambda-powertools/logger';
import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import type { Ports } from '../engine/ports.js';
import { assemblePorts, type Clients } from './assemble.js';
import type { Handler } from './handler.js';

export const createLogger = (): Logger => new Logger({ serviceName: 'ebs-reconciler' });

/** A handler as Lambda runs it: on the process's variables, with the request id on each line of its log. */
export function forLambda<Result>(createHandler: (ports: Ports) => Handler<Result>, clients: Clients): Handler<Result> {
  const log = createLogger();
  const ports = assemblePorts(process.env, clients, { log });
  log.appendPersistentKeys({ deployment: ports.settings.deployment });
  return createHandler(ports).use(injectLambdaContext(log));
}
