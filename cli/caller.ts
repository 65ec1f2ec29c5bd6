import type { Context } from './context.js';

/** EC2 refuses a Describe call that has more filter values than this. */
export const MAX_FILTER_VALUES = 200;

/**
 * Configures the SDK clients that use the caller's credentials. Their calls only read, or set a tag or an attribute, so
 * the SDK may safely repeat any of them.
 */
export const callerConfig = ({ aws }: Pick<Context, 'aws'>) => ({
  ...aws,
  maxAttempts: 8,
  requestHandler: { connectionTimeout: 10_000, requestTimeout: 60_000, throwOnRequestTimeout: true },
});
