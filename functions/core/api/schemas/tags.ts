import * as z from 'zod';
import { TAG, TAG_PREFIX } from '../../ebs/tags.js';
import { show } from '../../util/parsed.js';
import { asText, dictionary } from './primitives.js';

/** EC2 allows 50 tags. We leave the other ten for our own tags and those of other tools. */
const MAX_TAGS = 40;
const MAX_LABELS = 64;
/** AWS's documentation gives both 127 and 128 as the limit, so we use the lower. */
const MAX_KEY_LENGTH = 127;
const MAX_VALUE_LENGTH = 256;
/** The longest label key that Kubernetes allows: a prefix of 253 characters, a slash and a name of 63. */
const MAX_LABEL_KEY_LENGTH = 317;

function textProblem(text: string, maxLength: number): string | undefined {
  if (text.length > maxLength) return `has ${text.length} characters. Use at most ${maxLength}.`;
  if (/[\p{Cc}\p{Cs}]/u.test(text)) return 'holds a line break or a control character. Remove it.';
  if (text.includes('\ufffd')) return 'holds a character that was lost in a change of encoding. Type it again.';
  return undefined;
}

const keyProblem = (key: string, maxLength = MAX_KEY_LENGTH): string | undefined =>
  key.trim() === '' ? 'is an empty key. Give it a name.' : textProblem(key, maxLength);

function ownKeyProblem(key: string): string | undefined {
  const lower = key.toLowerCase();
  if (lower.startsWith('aws:')) return 'starts with aws:, which AWS reserves. Choose another key.';
  if (lower.startsWith(TAG_PREFIX) && key !== TAG.keep) {
    return `starts with ${TAG_PREFIX}, which is reserved, except for ${TAG.keep}. Choose another key.`;
  }
  return keyProblem(key);
}

/** EC2 allows a tag with an empty value, so a bare `key:` stands for such a tag. */
const value = z
  .unknown()
  .transform((input, context) => {
    const given = input === null ? '' : asText(input);
    const why = given === undefined ? 'is not text. Put the value in quotes.' : textProblem(given, MAX_VALUE_LENGTH);
    if (why) context.issues.push({ code: 'custom', message: `The value, ${show(input)}, ${why}`, input });
    return given ?? '';
  })
  .meta({ type: ['string', 'number', 'boolean', 'null'], maxLength: MAX_VALUE_LENGTH });

/** Tags that we put on a volume. */
export const ownTags = dictionary(value, { what: 'tags', max: MAX_TAGS, keyProblem: ownKeyProblem });

/** Tags to search for, so reserved keys are allowed. An empty mapping is refused, because it would match everything. */
export const tagsToMatch = dictionary(value, { what: 'tags to match', min: 1, max: MAX_TAGS, keyProblem });

export const labels = dictionary(value, {
  what: 'labels',
  max: MAX_LABELS,
  keyProblem: (key) =>
    /[=,]/.test(key)
      ? 'holds "=" or ",", which -l could not select. Remove it.'
      : keyProblem(key, MAX_LABEL_KEY_LENGTH),
});
