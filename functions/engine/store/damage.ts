import { ApiError } from '../../core/api/errors.js';
import type { KindDefinition } from '../../core/reconcile/kind.js';
import type { AnyRecord } from '../../core/reconcile/records.js';
import { isRecordKind, KINDS } from '../../core/registry/kinds.js';
import type { Item, Key } from '../ports.js';

// A row is damaged when something other than our code has written it, such as an edit in the DynamoDB console.
// We never guess what the row said, and never take it for an absent record: its volume stays owned, and kept.

type Test = (value: unknown) => boolean;

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const isText: Test = (value) => typeof value === 'string';
const isNumber: Test = (value) => typeof value === 'number';
const isList: Test = Array.isArray;

function having(fields: Record<string, Test>): Test {
  const tests = Object.entries(fields);
  return (value) => isObject(value) && tests.every(([field, test]) => test(value[field]));
}

const isKey = having({ kind: isText, name: isText });
const isDisk = having({ volumeId: isText, performance: isObject, attaches: isList });
const RECORD = { uid: isText, generation: isNumber, status: having({ phase: isText, history: isList }) };

/** Only the outline of each kind's body, since every read of every row is checked. */
const RECORDS: Record<string, Test> = {
  Volume: having({ ...RECORD, spec: isObject, charges: isList, disk: (disk) => disk === undefined || isDisk(disk) }),
  Disposal: having({
    ...RECORD,
    disk: isDisk,
    snapshots: isObject,
    charges: isList,
    keepSnapshotMs: isNumber,
    deleteAfter: isNumber,
  }),
  Pool: having({ ...RECORD, spec: isObject, usedGiB: isNumber }),
  VolumeSet: having({ ...RECORD, spec: having({ templates: isObject }), known: isObject }),
  SweepPolicy: having({ ...RECORD, spec: having({ selector: isObject }), disposals: isList }),
  Sighting: having({ ...RECORD, createdAt: isNumber }),
  Tombstone: having({ ...RECORD, request: isObject }),
};
const OTHERS: Record<string, Test> = {
  Link: having({ name: isText, owner: isKey }),
  Notice: having({ id: isText, type: isText, at: isNumber }),
  WakeUp: (body) => Array.isArray(body) && body.every(isKey),
};

/** Whether the row has a format number, and the body that its kind has in this release. */
export function isWellFormed({ kind, name, format, body }: Item): boolean {
  if (!(format >= 1)) return false;
  const isRecord = RECORDS[kind];
  if (!isRecord) return (OTHERS[kind] ?? isObject)(body);
  return isObject(body) && body.kind === kind && body.name === name && isRecord(body);
}

/** The audit also removes damaged rows that are not records, such as links. */
export const damagedRowRule = (kind: string): KindDefinition<AnyRecord>['damagedRow'] =>
  isRecordKind(kind) ? KINDS[kind].damagedRow : { removedBy: 'audit' };

export function damaged({ kind, name }: Key): ApiError {
  const rule = damagedRowRule(kind);
  // Short, because `ebsctl get` cuts a message at 140 characters.
  const remedy =
    rule.removedBy === 'person'
      ? `Restore the row, or remove only the row: ${rule.command(name)}`
      : 'The next audit removes the row.';
  return new ApiError('Damaged', `The row ${kind}/${name} is damaged. ${remedy}`);
}
