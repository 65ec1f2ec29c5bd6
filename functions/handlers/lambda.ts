import { Logger } from '@aws-lambda-powertools/logger';
import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import type { Log, Ports } from '../engine/ports.js';
import { assemblePorts, type Clients } from './assemble.js';
import type { Handler } from './handler.js';

export const createLogger = (): Logger => new Logger({ serviceName: 'ebs-reconciler' });

export const toLog = (logger: Logger): Log => ({
  debug: (message, fields = {}) => logger.debug(message, fields),
  info: (message, fields = {}) => logger.info(message, fields),
  warn: (message, fields = {}) => logger.warn(message, fields),
  error: (message, fields = {}) => logger.error(message, fields),
});

/** Builds a handler for Lambda. It reads the process's environment, and logs the request id on each line. */
export function forLambda<Result>(createHandler: (ports: Ports) => Handler<Result>, clients: Clients): Handler<Result> {
  const logger = createLogger();
  const ports = assemblePorts(process.env, clients, { log: toLog(logger) });
  logger.appendPersistentKeys({ deployment: ports.settings.deployment });
  return createHandler(ports).use(injectLambdaContext(logger));
}
