import type { EC2ClientConfig } from '@aws-sdk/client-ec2';
import type { Call } from '../call.js';
import { checkingReplies, type WithMiddleware } from './replies.js';
import { Sockets } from './sockets.js';

/** Where a client connects, and as whom. What is left out, the SDK finds in its usual way. */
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
  /** Over all attempts, the wait for a socket and the reading of the reply. */
  totalTimeoutMs: number;
}

/** R12: after a lost reply, a retry by the SDK would repeat the mutation unseen. */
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

  // Made at first use, since most invocations need few of their clients.
  const clients = new Map<Patience, ReturnType<typeof open>>();
  return async (action, input) => {
    const [Command, patience] = commands[action];
    const { client, sockets } = clients.get(patience) ?? open(patience);
    clients.set(patience, { client, sockets });
    sockets.closeStale();
    // R12: each request times out. Mutation: use new AbortController().signal.
    const abortSignal = AbortSignal.timeout(patience.totalTimeoutMs);
    // The SDK types `send` for each command; `commands` ties each action to its own.
    return (await client.send(new Command(input) as never, { abortSignal })) as never;
  };
}
