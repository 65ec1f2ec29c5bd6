import { type Service, ServiceError, statusOf } from './service.js';

const NAMESPACE = 'https://sts.amazonaws.com/doc/2011-06-15/';
const headers = { 'content-type': 'text/xml' };

const escapeXml = (text: string): string => text.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);

/** Serves only GetCallerIdentity, which tools call to learn the account. */
export function createSts(account: string): Service {
  return {
    decode: ({ body }) => ({ action: new URLSearchParams(body).get('Action') ?? '', input: {} }),
    perform(action) {
      if (action !== 'GetCallerIdentity') {
        throw new ServiceError('InvalidAction', `The sandbox does not model ${action} of STS.`);
      }
      return {};
    },
    encode() {
      const identity = `<Arn>arn:aws:iam::${account}:user/sandbox</Arn><UserId>sandbox</UserId><Account>${account}</Account>`;
      const result = `<GetCallerIdentityResult>${identity}</GetCallerIdentityResult>`;
      const body = `<GetCallerIdentityResponse xmlns="${NAMESPACE}">${result}</GetCallerIdentityResponse>`;
      return { status: 200, headers, body };
    },
    encodeError(error) {
      const { name = '', message = '' }: Partial<Error> = Object(error);
      const fields = `<Type>Sender</Type><Code>${escapeXml(name)}</Code><Message>${escapeXml(message)}</Message>`;
      const body = `<ErrorResponse xmlns="${NAMESPACE}"><Error>${fields}</Error></ErrorResponse>`;
      return { status: statusOf(error) ?? 500, headers, body };
    },
  };
}
