import type { Failure, FailureKind, Outcome } from '../core/reconcile/call-outcome.js';
import type { Instant } from '../core/util/time.js';
import { ReadError } from '../engine/ports.js';

/** R20: a reply that says nothing about the call. A read has failed, and a mutation's outcome is unknown. */
export class MalformedReply extends Error {
  override readonly name = 'MalformedReply';
  /** Lets the SDK try again, for those calls that it may repeat. */
  readonly $retryable = {};
}

/** The list of a listing. AWS sends an empty list when nothing matches, so a reply with no list is no answer (R20). */
export function listed<T>(list: T[] | undefined, what: string): T[] {
  // R20: a reply with no list is a failed read. Mutation: first if (!Array.isArray(list)) return [].
  if (!Array.isArray(list)) throw new MalformedReply(`The reply has no list of ${what}.`);
  return list;
}

interface Rule {
  action?: string;
  code: RegExp;
  message?: RegExp;
  kind: FailureKind;
}

/** The first that fits decides. EC2 has no exception classes, and uses one code for unrelated things. */
const RULES: Rule[] = [
  // EC2 throttles with a 503, which would otherwise leave the call in doubt.
  { code: /^(RequestLimitExceeded|Throttling(Exception)?|TooManyRequestsException)$/, kind: 'throttled' },
  { code: /^(UnauthorizedOperation|AuthFailure|AccessDenied(Exception)?|CredentialsProviderError)$/, kind: 'denied' },

  {
    action: 'CreateVolume',
    code: /^IdempotentParameterMismatch$/,
    message: /already deleted/i,
    kind: 'alreadyDeleted',
  },
  { action: 'CreateVolume', code: /^IdempotentParameterMismatch$/, kind: 'tokenMismatch' },
  { action: 'CreateVolume', code: /^InvalidSnapshot\.NotFound$/, kind: 'permanent' },
  // A server error by its status, yet a plain refusal.
  { code: /^InsufficientVolumeCapacity$/, kind: 'mightPass' },

  { action: 'AttachVolume', code: /^InvalidParameterValue$/, message: /already in use/i, kind: 'deviceTaken' },
  { action: 'AttachVolume', code: /^InvalidDevice\.InUse$/, kind: 'deviceTaken' },
  { action: 'AttachVolume', code: /^AttachmentLimitExceeded$/, kind: 'attachmentLimit' },
  // The same code answers an attach of a volume that is still being created.
  { action: 'AttachVolume', code: /^IncorrectState$/, message: /\binstance\b/i, kind: 'hostNotReady' },

  // The same code refuses to detach a root volume, so the code alone proves nothing.
  {
    action: 'DetachVolume',
    code: /^IncorrectState$/,
    message: /\bis (in the )?['"]?available\b|\bnot attached\b/i,
    kind: 'notAttached',
  },
  { action: 'DetachVolume', code: /^InvalidAttachment\.NotFound$/, kind: 'notAttached' },

  // We never ask for less than we saw, so someone has grown the volume since, and a later look will show it.
  { action: 'ModifyVolume', code: /^InvalidParameterValue$/, message: /cannot be smaller/i, kind: 'mightPass' },
  // Even a volume that is being deleted can come back, from the Recycle Bin.
  { action: 'ModifyVolume', code: /^InvalidParameterValue$/, message: /is in the .* state/i, kind: 'mightPass' },
  { action: 'ModifyVolume', code: /^IncorrectModificationState$/, kind: 'modificationRunning' },
  { action: 'ModifyVolume', code: /^VolumeModificationRateExceeded$/, kind: 'modificationBudget' },

  // A new instance can be unknown for a while. `InvalidInstanceId` is SSM's word for an agent that does not answer.
  { code: /^(InvalidInstanceID\.NotFound|IncorrectInstanceState|InvalidInstanceId)$/, kind: 'hostNotReady' },
  { code: /^Invalid(Volume|Snapshot)\.NotFound$/, kind: 'notFound' },
  { action: 'GetCommandInvocation', code: /^(InvocationDoesNotExist|InvalidCommandId)$/, kind: 'notFound' },
  { code: /^VolumeInUse$/, kind: 'volumeInUse' },

  { code: /^(InvalidParameter|MissingParameter|UnknownParameter|UnsupportedOperation|Validation)/, kind: 'permanent' },
  { code: /^(InvalidZone\.NotFound|VolumeTypeNotAvailableInZone|UnknownVolumeType)$/, kind: 'permanent' },
  { code: /\.(Malformed|ZoneMismatch)$/, kind: 'permanent' },
];

interface SdkError {
  name?: string;
  code?: unknown;
  message?: string;
  $metadata?: { httpStatusCode?: number };
}

function kindByStatus(status: number | undefined): FailureKind {
  if (status === 429) return 'throttled';
  if (status === 401 || status === 403) return 'denied';
  // Only a client error is a refusal. A success whose body we could not read is not.
  const isRefusal = status !== undefined && status >= 400 && status < 500 && status !== 408;
  return isRefusal ? 'mightPass' : 'outcomeUnknown';
}

/** EC2 gives the time in UTC, in a form that it does not document. */
function waitUntil(message: string): Instant | undefined {
  const [, day, time] = /wait until\D*(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)/i.exec(message) ?? [];
  const at = Date.parse(`${day}T${time}Z`);
  return Number.isNaN(at) ? undefined : at;
}

/** The service's code for the error, or the system's when there was no reply. */
export function errorCode(error: unknown): string {
  const { name = 'Error', code }: SdkError = Object(error);
  return name === 'Error' && typeof code === 'string' ? code : name;
}

export function classify(action: string, error: unknown): Failure {
  const { message = String(error), $metadata }: SdkError = Object(error);
  const code = errorCode(error);
  const rule = RULES.find(
    (each) => (each.action ?? action) === action && each.code.test(code) && (each.message?.test(message) ?? true),
  );
  const kind = rule?.kind ?? kindByStatus($metadata?.httpStatusCode);
  const retryAt = kind === 'modificationBudget' ? waitUntil(message) : undefined;
  const ofZone = action === 'CreateVolume' && /^(InsufficientVolumeCapacity|VolumeTypeNotAvailableInZone)$/.test(code);
  return { kind, code, message, ...(retryAt !== undefined && { retryAt }), ...(ofZone && { ofZone }) };
}

const WRITE_REFUSALS = [
  ['conflict', /^(ConditionalCheckFailed|TransactionConflict)/],
  ['invalid', /^Validation/],
  ['throttled', /^(Throttling|ProvisionedThroughputExceeded|RequestLimitExceeded)/],
] as const;

/**
 * Why DynamoDB turned a write down, if it says so. A conflict is a failed condition, or another writer's transaction.
 * A cancelled transaction has one reason for each item, and the first kind in `WRITE_REFUSALS` decides.
 */
export function writeRefusal(error: unknown): (typeof WRITE_REFUSALS)[number][0] | undefined {
  const { CancellationReasons: reasons = [] }: { CancellationReasons?: { Code?: string }[] } = Object(error);
  const codes = [errorCode(error), ...reasons.map(({ Code = '' }) => Code)];
  return WRITE_REFUSALS.find(([, pattern]) => codes.some((code) => pattern.test(code)))?.[0];
}

export async function read<T>(action: string, request: () => Promise<T>): Promise<T> {
  try {
    return await request();
  } catch (cause) {
    throw new ReadError(classify(action, cause), { cause });
  }
}

/** `request` answers with the id of what it made, if it makes anything. */
export async function attempt(action: string, request: () => Promise<string | undefined>): Promise<Outcome> {
  try {
    const id = await request();
    return id === undefined ? { ok: true } : { ok: true, id };
  } catch (error) {
    return { ok: false, failure: classify(action, error) };
  }
}
