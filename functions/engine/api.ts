import { type Answer, ApiError, type ApiRequest, type ErrorBody } from '../core/api.js';
import { parseRequest } from '../core/schemas/requests.js';
import { Desk } from './api/desk.js';
import { get, inventory, list, status } from './api/read.js';
import { write } from './api/write.js';
import { peekControl, syncControl } from './control.js';
import { type Ports, ReadError } from './ports.js';
import { withTable } from './wake.js';

async function serve(request: ApiRequest, ports: Ports): Promise<unknown> {
  switch (request.op) {
    case 'get':
      return get(request, ports, await peekControl(ports));
    case 'list':
      return list(request, ports, await peekControl(ports));
    case 'inventory':
      return inventory(request, ports, await peekControl(ports));
    case 'status':
      return status(ports, await peekControl(ports));
    default: {
      // A restored table is noticed before the request is timed, so that the request counts as a fresh one (R15).
      const control = 'dryRun' in request && request.dryRun ? await peekControl(ports) : await syncControl(ports);
      return withTable(ports, (table) => write(request, new Desk(ports, table, control)));
    }
  }
}

function toErrorBody(error: unknown, { log }: Ports): ErrorBody {
  if (error instanceof ApiError)
    return { code: error.code, message: error.message, retryable: error.retryable, problems: error.problems };
  log.error('A request failed', { error });
  const cause = error instanceof Error ? error.message : String(error);
  const denied =
    error instanceof ReadError
      ? error.failure.kind === 'denied'
      : error instanceof Error && error.name.startsWith('AccessDenied');
  if (denied) return { code: 'Refused', message: `This function's role may not do that: ${cause}`, retryable: false };
  const isBug = error instanceof TypeError || error instanceof RangeError;
  if (isBug)
    return {
      code: 'Internal',
      message: `The request failed (${cause}). The api function's log has more.`,
      retryable: false,
    };
  return {
    code: 'Unavailable',
    message: `AWS did not answer (${cause}). The request may have taken effect, and is safe to repeat.`,
    retryable: true,
  };
}

export async function handleRequest(ports: Ports, input: unknown): Promise<Answer<unknown>> {
  try {
    return { ok: true, result: await serve(parseRequest(input), ports) };
  } catch (error) {
    return { ok: false, error: toErrorBody(error, ports) };
  }
}
