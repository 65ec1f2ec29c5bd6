import middy, { type MiddyfiedHandler } from '@middy/core';
import { beginInvocation } from '../aws/sdk/sockets.js';
import type { Instant } from '../core/util/time.js';
import type { Ports } from '../engine/ports.js';

export type Handler<Result = unknown> = MiddyfiedHandler<unknown, Result>;

/** What the four handlers share. A failure is logged and thrown on, so that Lambda counts it for the alarm. */
export function defineHandler<Result>(
  { clock, log }: Ports,
  work: (event: unknown, deadline: Instant) => Promise<Result>,
): Handler<Result> {
  // middy's early timeout would answer Lambda while the work goes on, to be thawed in some later invocation.
  return middy<unknown, Result>({ timeoutEarlyInMillis: 0 })
    .before(beginInvocation)
    .onError(({ error }) => log.error('The invocation failed', { error }))
    .handler((event, context) => work(event, clock.now() + context.getRemainingTimeInMillis()));
}

const MAX_EXCERPT_LENGTH = 1000;

/** The start of an event, for the log: a whole one can be a megabyte. */
export function excerpt(event: unknown): string {
  try {
    return JSON.stringify(event).slice(0, MAX_EXCERPT_LENGTH);
  } catch {
    return '(nested too deeply to show)';
  }
}
