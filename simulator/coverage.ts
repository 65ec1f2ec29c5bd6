import { HOST_REFUSALS } from '../functions/core/host-protocol.js';
import { ACTION_TYPES } from '../functions/core/pacing.js';
import { REASONS, type Reason } from '../functions/core/reasons.js';
import { QUIRK_CHOICES } from '../sandbox/model/cloud.js';
import { ALLOWANCES } from './check/allowances.js';
import { MODEL_RATES, RATES } from './faults/weather.js';
import { DEEDS, SCENARIOS } from './scenarios.js';
import type { Hits } from './stage.js';

/** Fewer runs than this may miss a rare outcome by chance. */
export const SEEDS_FOR_COVERAGE = 10_000;

/** What no run can show, and why. */
export const UNREACHABLE: Partial<Record<Reason, string>> = {
  InternalError: 'A planner threw, which fails the run.',
  NewerFormat: 'Only a later release stores such a record.',
  InvalidRequest: 'The API refuses every request that a script would.',
  CallInFlight: 'It is never stored: the record goes on showing the call that is under way.',
};

const CALLS = [...ACTION_TYPES, 'write', 'get', 'DescribeVolumes', 'PutEvents', 'Invoke'];
const OPERATIONS = ['mount', 'unmount', 'grow', 'copy', 'cutover', 'abort'];

/** By group, all that a long enough run must hit. */
const EXPECTED: Record<string, string[]> = {
  scenario: SCENARIOS.map(({ name }) => name),
  fault: [
    ...Object.keys(RATES),
    'two workers at once',
    'read goes backwards',
    'events reordered',
    'all events off',
    'table restored',
  ],
  model: Object.keys(MODEL_RATES),
  kill: CALLS.flatMap((call) => [`before ${call}`, `after ${call}`]),
  deed: Object.keys(DEEDS),
  quirk: Object.entries(QUIRK_CHOICES).flatMap(([name, choices]) => choices.map((choice) => `${name} ${choice}`)),
  action: ACTION_TYPES.flatMap((type) => (type === 'SendCommand' ? OPERATIONS.map((each) => `${type} ${each}`) : type)),
  phase: ['Pending', 'Ready', 'Updating', 'Deleting', 'Failed', 'Lost'],
  reason: [...Object.values(REASONS).flat(), ...HOST_REFUSALS].filter((reason) => !(reason in UNREACHABLE)),
  event: ['Ready', 'Blocked', 'Failed', 'Resized', 'Lost', 'Marked', 'Deleted'].map((type) => `Volume ${type}`),
  disposal: ['delete', 'rollback', 'destroy', 'sweep', 'replaced', 'leftover'],
  migration: ['shrink', 'move', 'restore'].flatMap((type) => [`${type} switched`, `${type} undone`]),
};

export const neverHit = (hits: Hits): string[] =>
  Object.entries(EXPECTED)
    .flatMap(([group, names]) => names.map((name) => `${group}: ${name}`))
    .filter((name) => !hits.has(name));

/** A paragraph for each group. An allowance that is never needed is no failure. */
export function describeHits(hits: Hits): string {
  const groups = Object.entries({ ...EXPECTED, allowance: Object.keys(ALLOWANCES) }).map(([group, names]) => {
    const lines = names.map((name) => `${String(hits.get(`${group}: ${name}`) ?? 0).padStart(10)}  ${name}`);
    return [group, ...lines].join('\n');
  });
  const unreachable = Object.entries(UNREACHABLE).map(([reason, why]) => `  ${reason}: ${why}`);
  return [...groups, ['reasons that cannot occur', ...unreachable].join('\n')].join('\n\n');
}
