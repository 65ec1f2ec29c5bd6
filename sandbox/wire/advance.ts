import type { Clock } from '../../functions/engine/ports.js';
import type { Reply } from './codec.js';
import { textReply } from './gateway.js';
import { parseJson, type WireRequest } from './service.js';
import type { Timeline } from './timeline.js';

async function advance({ headers, body }: WireRequest, timeline: Timeline): Promise<Reply> {
  const { ms }: { ms?: unknown } = Object(parseJson(body));
  // Requiring JSON keeps web pages out: a page needs a CORS permission to send it here, and we never give one.
  if (headers['content-type'] !== 'application/json' || typeof ms !== 'number') {
    return textReply(400, 'Send {"ms": NUMBER} as application/json.');
  }
  try {
    await timeline.advance(ms);
    return textReply(200, 'Arrived.');
  } catch (error) {
    return textReply(error instanceof RangeError ? 400 : 500, (error as Error).message);
  }
}

/** The server's side of `advanceSandbox`. */
export async function answerAdvance(request: WireRequest, timeline: Timeline, clock: Clock): Promise<Reply> {
  const reply = await advance(request, timeline);
  return { ...reply, headers: { ...reply.headers, 'x-sandbox-time': String(clock.now()) } };
}
