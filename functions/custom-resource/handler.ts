import type { CloudFormationCustomResourceResponse } from 'aws-lambda';
import type { Answer, ApiRequest, ErrorBody } from '../core/api.js';
import { type Instant, SECOND } from '../core/time.js';
import type { Clock } from '../engine/ports.js';
import { type Api, declare, type Progress, type RecordEvent, remove } from './lifecycle.js';

export interface Dependencies {
  /** Invokes the API. Throws if no answer came. */
  invoke(functionName: string, request: ApiRequest): Promise<Answer<unknown>>;
  /** Puts `body` at CloudFormation's URL. Throws unless it was accepted. */
  respond(url: string, body: string): Promise<void>;
  clock: Clock;
}

/** The end of the function's time is kept for answering. Unanswered, a stack hangs until its own time-out. */
const ANSWER_MS = 30 * SECOND;
const ANSWER_TRIES = 4;
const API_TRIES = 8;
/** An answer may be 4,096 bytes in all, and JSON can spend six on a character. */
const MAX_REASON_LENGTH = 500;
/** After a failed create CloudFormation sends a delete for this id, which names no record. */
const NOTHING = 'nothing';

const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
const backoffMs = (tries: number): number => Math.min(2 ** (tries - 1), 15) * SECOND;

function explain({ message, problems = [] }: ErrorBody): string {
  const details = problems.map((problem) => problem.message).filter((detail) => !message.includes(detail));
  return [message, ...details].join(' ');
}

/** Every operation used here is safe to repeat, and a role that was made seconds ago is often still refused. */
function connect({ invoke, clock }: Dependencies, functionName: string, deadline: Instant): Api {
  return async (op, request) => {
    for (let tries = 1; ; tries++) {
      // CloudFormation has been told that this failed, so nothing more may change.
      if (clock.now() >= deadline) throw new Error('Time ran out.');
      const answer = await invoke(functionName, { op, ...request } as ApiRequest).catch(
        (error): Answer<never> => ({
          ok: false,
          error: { code: 'Unavailable', message: messageOf(error), retryable: true },
        }),
      );
      if (answer.ok) return answer.result as never;
      if (!answer.error.retryable || tries === API_TRIES) throw new Error(explain(answer.error));
      await clock.sleep(backoffMs(tries));
    }
  };
}

/** A timer, and not a look at the clock, because it must also end a call that hangs. */
async function within<T>(ms: number, work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error('Time ran out.')), ms);
  });
  try {
    return await Promise.race([work, timeout]);
  } finally {
    clearTimeout(timer);
  }
}

async function deliver({ respond, clock }: Dependencies, url: string, body: string): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      return await respond(url, body);
    } catch (error) {
      if (tries === ANSWER_TRIES) throw error;
      await clock.sleep(backoffMs(tries));
    }
  }
}

export function createHandler(dependencies: Dependencies) {
  return async (event: RecordEvent, context: { getRemainingTimeInMillis(): number }): Promise<void> => {
    const { clock } = dependencies;
    const workMs = Math.max(0, context.getRemainingTimeInMillis() - ANSWER_MS);
    const physicalId = event.RequestType === 'Create' ? NOTHING : event.PhysicalResourceId;
    const progress: Progress = { physicalId, attributes: {} };

    const work = async (): Promise<string | undefined> => {
      const api = connect(dependencies, event.ResourceProperties.ApiFunction, clock.now() + workMs);
      const job = { event, api, clock, progress };
      if (event.RequestType === 'Delete') return remove(job);
      await declare(job);
      return undefined;
    };
    const { Status, reason } = await within(workMs, work()).then(
      (note) => ({ Status: 'SUCCESS' as const, reason: note ?? '' }),
      (error) => {
        const [message, state = ''] = [messageOf(error), progress.state];
        return { Status: 'FAILED' as const, reason: message.includes(state) ? message : `${message} ${state}` };
      },
    );

    const response: CloudFormationCustomResourceResponse = {
      Status,
      Reason: reason.slice(0, MAX_REASON_LENGTH),
      PhysicalResourceId: progress.physicalId,
      StackId: event.StackId,
      RequestId: event.RequestId,
      LogicalResourceId: event.LogicalResourceId,
      Data: progress.attributes,
    };
    console.info(JSON.stringify({ requestType: event.RequestType, ...response }));
    await deliver(dependencies, event.ResponseURL, JSON.stringify(response));
  };
}
