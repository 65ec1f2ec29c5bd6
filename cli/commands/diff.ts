import type { Manifest } from '../../functions/core/api/spec.js';
import { labelOf } from '../arguments.js';
import type { Context } from '../context.js';
import { readDeclaration, rehearse } from '../declare.js';
import { clean } from '../output.js';
import { printRemovals } from '../show/backups.js';

export async function run(options: { file: string[]; zone?: string }, context: Context): Promise<number> {
  const items = await rehearse(await readDeclaration(options, context), context);
  const changed = items.filter(({ change }) => change !== 'unchanged');
  for (const item of changed) {
    context.out.line(`${labelOf(item)} would be ${item.change}`, 'bold');
    const [before, after] = [fieldsOf(item.before), fieldsOf(item.after)];
    for (const path of new Set([...before.keys(), ...after.keys()])) {
      if (before.get(path) === after.get(path)) continue;
      if (before.has(path)) context.out.line(clean(`- ${path}: ${before.get(path)}`), 'red');
      if (after.has(path)) context.out.line(clean(`+ ${path}: ${after.get(path)}`), 'green');
    }
    printRemovals(item, 'would remove', context.out);
  }
  return changed.length > 0 ? 1 : 0;
}

const fieldsOf = (manifest?: Manifest): Map<string, string> =>
  new Map([...leaves('metadata.labels', manifest?.metadata.labels), ...leaves('spec', manifest?.spec)]);

function leaves(path: string, value: unknown): [path: string, text: string][] {
  if (value === undefined) return [];
  if (typeof value === 'string') return [[path, value]];
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return [[path, JSON.stringify(value)]];
  return Object.entries(value).flatMap(([key, child]) => leaves(`${path}.${key}`, child));
}
