import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';

// Lambda freezes a function between invocations, and drops its idle connections meanwhile. The frozen process cannot
// notice, so its next call on such a connection is reset. If that call changes something, its outcome is unknown, and
// we have to wait five minutes. So we close idle connections that may be stale before we use them.

/** These match the SDK's defaults. */
const POOL = { keepAlive: true, maxSockets: 50 };
/** A proxy or a NAT gateway also drops idle connections. After this much idle time, a new handshake costs little. */
const LONGEST_REST_MS = 3000;

let invocation = 0;

/** Marks every open connection as stale, because Lambda may have frozen the process since the last invocation. */
export function beginInvocation(): void {
  invocation++;
}

/** The connections of one SDK client, which are reused only within one invocation. */
export class Sockets {
  readonly agents = { httpAgent: new HttpAgent(POOL), httpsAgent: new HttpsAgent(POOL) };
  private lastUse = { invocation, at: Date.now() };

  /** Call this before each request. Requests that are under way keep their connections. */
  closeStale(): void {
    const { lastUse } = this;
    this.lastUse = { invocation, at: Date.now() };
    if (lastUse.invocation === invocation && this.lastUse.at - lastUse.at < LONGEST_REST_MS) return;
    for (const agent of Object.values(this.agents)) {
      for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
    }
  }
}
