import { type Fields, isFields } from './service.js';

/** `value` is undefined when the event lacks the field. */
type Test = (value: unknown) => boolean;

function compileOperator(operator: Fields): Test {
  const [name, operand] = Object.entries(operator)[0] ?? [];
  if (name === 'exists') return (value) => (value !== undefined && !isFields(value)) === operand;
  if (name === 'prefix' && typeof operand === 'string') {
    return (value) => typeof value === 'string' && value.startsWith(operand);
  }
  if (name === 'suffix' && typeof operand === 'string') {
    return (value) => typeof value === 'string' && value.endsWith(operand);
  }
  if (name === 'anything-but') {
    const excluded = [operand].flat().map(compileAlternative);
    return (value) => value !== undefined && !excluded.some((test) => test(value));
  }
  // If an unsupported pattern silently matched nothing, it would look like lost events. The product survives lost
  // events, so no test would notice.
  throw new Error(`The sandbox cannot match the event pattern ${JSON.stringify(operator)}.`);
}

function compileAlternative(alternative: unknown): Test {
  return isFields(alternative) ? compileOperator(alternative) : (value) => value === alternative;
}

function compileField(name: string, pattern: unknown): Test {
  if (name === '$or' && Array.isArray(pattern)) {
    const branches = pattern.map(compilePattern);
    return (event) => branches.some((test) => test(event));
  }
  if (!isFields(pattern) && !Array.isArray(pattern)) {
    throw new Error(`In an event pattern, ${name} must be an object or a list.`);
  }
  const tests = isFields(pattern) ? [compilePattern(pattern)] : pattern.map(compileAlternative);
  return (event) => {
    // A list in the event matches if any member does. An empty list counts as an absent field.
    const values = [isFields(event) ? event[name] : undefined].flat();
    return (values.length > 0 ? values : [undefined]).some((value) => tests.some((test) => test(value)));
  };
}

/** Matches as EventBridge does: for every field of the pattern, the event must match one of the listed alternatives. */
export function compilePattern(pattern: Fields): (event: unknown) => boolean {
  const fields = Object.entries(pattern).map(([name, each]) => compileField(name, each));
  return (event) => fields.every((test) => test(event));
}
