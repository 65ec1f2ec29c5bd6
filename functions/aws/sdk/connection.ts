// This folder connects the adapters to the AWS SDK, with one file for each service. Start at `connect` below, which
// gives each call its timeouts and its number of attempts.

import type { EC2ClientConfig } from '@aws-sdk/client-ec2';
import type { Call } from '../call.js';
import { checkingReplies, type WithMiddleware } from './replies.js';
import { Sockets } from './sockets.js';

/** Where a client connects, and with which credentials. The SDK resolves any omitted setting in its usual way. */
export type Connection = Pick<
  EC2ClientConfig,
  | 'region'
  | 'credentials'
  | 'profile'
  | 'defaultsMode'
  | 'retryMode'
  | 'useFipsEndpoint'
  | 'useDualstackEndpoint'
  | 'authSchemePreference'
  | 'userAgentAppId'
> & { endpoint?: string };

export interface Patience {
  maxAttempts: number;
  attemptTimeoutMs: number;
  /** Covers all attempts, including the wait for a socket and the time to read the reply. */
  totalTimeoutMs: number;
}

/** R12: for calls that change something. If a reply is lost, an SDK retry would repeat the call without telling us. */
export const ONE_TRY: Patience = {
  // R12: the SDK repeats no EC2 mutation. Mutation: use 3.
  maxAttempts: 1,
  attemptTimeoutMs: 15_000,
  totalTimeoutMs: 15_000,
};
/** A page of a thousand instances takes EC2 several seconds. */
export const SLOW_READ: Patience = { maxAttempts: 3, attemptTimeoutMs: 20_000, totalTimeoutMs: 25_000 };
export const SAFE_TO_REPEAT: Patience = { maxAttempts: 3, attemptTimeoutMs: 5000, totalTimeoutMs: 15_000 };

type ClientConfig = Connection & {
  maxAttempts: number;
  requestHandler: { requestTimeout: number; throwOnRequestTimeout: boolean } & Sockets['agents'];
};

interface Client extends WithMiddleware {
  send(command: never, options: { abortSignal: AbortSignal }): Promise<unknown>;
}

/** Puts the commands of one SDK client behind a plain function. */
export function connect<Api extends { [Name in keyof Api]: [object, object] }>(
  createClient: (config: ClientConfig) => Client,
  connection: Connection,
  commands: { [Name in keyof Api]: [command: new (input: Api[Name][0]) => object, patience: Patience] },
): Call<Api> {
  function open(patience: Patience): { client: Client; sockets: Sockets } {
    const sockets = new Sockets();
    const client = createClient({
      ...connection,
      maxAttempts: patience.maxAttempts,
      // Without the flag, the SDK only logs that the timeout has passed.
      requestHandler: {
        ...sockets.agents,
        requestTimeout: patience.attemptTimeoutMs,
        // R12: each attempt times out. Mutation: use false.
        throwOnRequestTimeout: true,
      },
    });
    return { client: checkingReplies(client), sockets };
  }

  // A client is created on first use, because most invocations need only a few of the clients.
  const clients = new Map<Patience, ReturnType<typeof open>>();
  return async (action, input) => {
    const [Command, patience] = commands[action];
    const { client, sockets } = clients.get(patience) ?? open(patience);
    clients.set(patience, { client, sockets });
    sockets.closeStale();
    // R12: each request times out. Mutation: use new AbortController().signal.
    const abortSignal = AbortSignal.timeout(patience.totalTimeoutMs);
    // The SDK types `send` separately for each command. The casts are safe because `commands` maps each action to its
    // own command.
    return (await client.send(new Command(input) as never, { abortSignal })) as never;
  };
}
