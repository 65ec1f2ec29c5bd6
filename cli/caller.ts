import type { Context } from './context.js';

/** EC2 refuses more in one call. */
export const MAX_FILTER_VALUES = 200;

/** For the SDK clients that act as the caller. They only read and set, so the SDK may repeat any call. */
export const callerConfig = ({ aws }: Pick<Context, 'aws'>) => ({
  ...aws,
  maxAttempts: 8,
  requestHandler: { connectionTimeout: 10_000, requestTimeout: 60_000, throwOnRequestTimeout: true },
});
