/** The SDK finds any setting that is left out in the environment or in the shared configuration files. */
export interface AwsConfig {
  region?: string;
  profile?: string;
  endpoint?: string;
  credentials?: AwsCredentials | (() => Promise<AwsCredentials>);
}

export interface AwsCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

export type ConnectionErrorCode =
  | 'NoCredentials'
  | 'BadCredentials'
  | 'NoRegion'
  | 'NoDeployment'
  | 'AccessDenied'
  | 'Throttled'
  | 'Unreachable'
  /** The request may or may not have been carried out. */
  | 'NoAnswer';

/** The request got no answer from the API. If the API answers with a refusal, the error is an `ApiError` instead. */
export class ConnectionError extends Error {
  override readonly name = 'ConnectionError';

  constructor(
    readonly code: ConnectionErrorCode,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

const BAD_CREDENTIALS = /^(ExpiredToken|UnrecognizedClient|InvalidClientTokenId|InvalidSignature|AuthFailure)/;
const NEVER_CONNECTED = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'EHOSTUNREACH', 'ENETUNREACH'];

/**
 * Explains, in one sentence that includes the fix, a failure that any SDK client can meet before its service does any
 * work. Returns undefined for other errors.
 */
export function explainAwsError(cause: unknown): ConnectionError | undefined {
  if (cause instanceof ConnectionError) return cause;
  if (!(cause instanceof Error)) return undefined;
  const explained = (code: ConnectionErrorCode, message: string) => new ConnectionError(code, message, { cause });

  if (cause.message === 'Region is missing') {
    return explained('NoRegion', 'No AWS region is set: pass --region, or set AWS_REGION.');
  }
  if (cause.name === 'CredentialsProviderError' || cause.name === 'TokenProviderError') {
    const detail = cause.message.startsWith('Could not load credentials from any') ? '' : ` (${cause.message})`;
    return explained(
      'NoCredentials',
      `No AWS credentials were found${detail}: pass --profile, run "aws configure" or "aws sso login", or try "ebsctl demo", which needs none.`,
    );
  }
  if (BAD_CREDENTIALS.test(cause.name)) {
    return explained('BadCredentials', `AWS refused the credentials (${cause.name}): renew them, or pass --profile.`);
  }
  const { code } = cause as NodeJS.ErrnoException;
  if (code && NEVER_CONNECTED.includes(code)) {
    return explained(
      'Unreachable',
      `Cannot reach AWS (${cause.message || code}): check the network, the region and AWS_ENDPOINT_URL.`,
    );
  }
  return undefined;
}
