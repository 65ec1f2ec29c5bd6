import { distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { show } from '../../util/parsed.js';

export type Path = (string | number)[];

/**
 * A problem or a warning. The message does not name the field, because the path is rewritten if the document was
 * converted from a Kubernetes object.
 */
export interface Finding {
  path: Path;
  message: string;
}

/** `value` is there only when `problems` is empty. */
export interface Checked<T> {
  value?: T;
  problems: Finding[];
}

export type Mapping = Record<string, unknown>;

export const isMapping = (value: unknown): value is Mapping =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const under = (prefix: Path, findings: Finding[]): Finding[] =>
  findings.map(({ path, message }) => ({ path: [...prefix, ...path], message }));

export function describe({ path, message }: Finding): string {
  const steps = path.map((step) => {
    if (typeof step === 'number') return `[${step}]`;
    return /^[\w-]{1,60}$/.test(step) ? `.${step}` : `[${show(step)}]`;
  });
  return path.length === 0 ? message : `${steps.join('').replace(/^\./, '')}: ${message}`;
}

/** What EC2, Terraform and Kubernetes call our fields, in lower case. */
const OTHER_NAMES = new Map([
  ['availabilityzone', 'zone'],
  ['availabilityzones', 'zones'],
  ['az', 'zone'],
  ['volumetype', 'type'],
  ['volumesize', 'size'],
  ['storage', 'size'],
  ['capacity', 'size'],
  ['snapshot', 'fromSnapshot'],
  ['snapshotid', 'fromSnapshot'],
  ['storageclassname', 'pool'],
  ['asg', 'autoScalingGroup'],
  ['mountpath', 'path'],
  ['mountoptions', 'options'],
  ['filesystem', 'fsType'],
]);

export function nearest(word: string, candidates: readonly string[]): string | undefined {
  const plain = word
    .slice(0, 100)
    .toLowerCase()
    .replace(/[\s_-]/g, '');
  const otherName = OTHER_NAMES.get(plain);
  if (otherName && candidates.includes(otherName)) return otherName;
  const [best] = candidates
    .map((candidate) => ({ candidate, edits: distance(plain, candidate.toLowerCase()) }))
    .sort((a, b) => a.edits - b.edits);
  const allowedEdits = plain.length <= 3 ? 1 : Math.max(2, Math.floor(plain.length / 3));
  return best && best.edits <= allowedEdits ? best.candidate : undefined;
}

export function suggest(word: unknown, candidates: readonly string[]): string {
  const match = typeof word === 'string' ? nearest(word, candidates) : undefined;
  return match ? `Did you mean ${match}?` : `Use one of: ${candidates.join(', ')}.`;
}

/**
 * zod reports all of a mapping's unknown keys as one issue. We give that issue a line of message for each key, and
 * `toFindings` splits the lines again.
 */
const explain: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === 'unrecognized_keys') {
    const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
    const advice = (key: string) => (known.length > 0 ? suggest(key, known) : 'Remove it.');
    return issue.keys.map((key) => `There is no such field here. ${advice(key)}`).join('\n');
  }
  if (issue.code !== 'invalid_type') return undefined;
  if (issue.input === undefined) return 'This field is required.';
  if (issue.expected === 'array') return `Expected a list, such as [a, b], but found ${show(issue.input)}.`;
  return `Expected a mapping, but found ${show(issue.input)}. Indent its "key: value" lines under it.`;
};

function toFindings(issue: z.core.$ZodIssue): Finding[] {
  const path = issue.path as Path;
  if (issue.code === 'invalid_key') return issue.issues.map(({ message }) => ({ path, message }));
  if (issue.code !== 'unrecognized_keys') return [{ path, message: issue.message }];
  const messages = issue.message.split('\n');
  return issue.keys.map((key, index) => ({ path: [...path, key], message: messages[index] ?? issue.message }));
}

/** No field of ours is nested this deep, so anything deeper is refused or ignored anyway. */
const SEARCH_DEPTH = 6;

// zod silently drops the key `__proto__`. A selector or a set of tags would then match more than its author wrote.
function findPrototypeKey(value: unknown, depth: number): Path | undefined {
  if (!isMapping(value) || depth > SEARCH_DEPTH) return undefined;
  for (const [key, child] of Object.entries(value)) {
    const rest = key === '__proto__' ? [] : findPrototypeKey(child, depth + 1);
    if (rest) return [key, ...rest];
  }
  return undefined;
}

export function check<T>(schema: z.ZodType<T>, input: unknown): Checked<T> {
  const path = findPrototypeKey(input, 0);
  if (path) return { problems: [{ path, message: 'This key is not allowed. Choose another.' }] };
  const result = schema.safeParse(input, { error: explain });
  return result.success ? { value: result.data, problems: [] } : { problems: result.error.issues.flatMap(toFindings) };
}
