import type { Answer } from '../../functions/core/api/errors.js';
import type { ApiRequest } from '../../functions/core/api/operations.js';
import type { Stage } from '../stage.js';
import { allow, isRecent } from './allowances.js';

// Checks P4. If a status message advises a command, that command must succeed in the state that the message describes.

export interface Advice {
  record: string;
  reason?: string;
  command: string;
  request: ApiRequest;
}

/** Skips a command that follows "then:", because that command is meant to work only after the one before it has run. */
const COMMAND = /(?<!then:? (?:run: )?)ebsctl ([a-z]+(?: [\w/-]+)?(?: --[a-z-]+(?: (?!--|and\b|or\b)[\w-]+)?)*)/g;
/** Words in an advised command that the reader has to replace with a real value. */
const PLACEHOLDER = /\b(ID|NAME|ZONE)\b/;
const AS_NAMED = ['attach', 'detach', 'move', 'restore', 'retry', 'release', 'resume', 'grow', 'format'];

const toField = (flag: string): string => flag.replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase());

/** Returns the API request that `ebsctl` sends for a command, or undefined if the command changes nothing. */
export function toRequest(command: string): ApiRequest | undefined {
  const [words = '', ...flags] = command.split(' --');
  const [op = '', name] = words.split(' ');
  const pairs = flags.map((flag) => flag.split(' ')).map(([flag = '', value]) => [toField(flag), value ?? true]);
  const { cancel, yes, wait: _wait, ...fields } = Object.fromEntries(pairs);
  if (cancel) return { op: 'cancel', name } as ApiRequest;
  if (op === 'destroy') return { op, volumeIds: [name], ...fields };
  if (op === 'delete') {
    const [, set] = name?.split('set/') ?? [];
    return { op, kind: set ? 'VolumeSet' : 'Volume', name: set ?? name, ...fields };
  }
  if (op === 'restore' && yes) fields.confirm = true;
  return AS_NAMED.includes(op) ? { op, name, ...fields } : undefined;
}

/** Returns the commands that the records' status messages currently tell people to run. */
export function adviceOf(stage: Stage): Advice[] {
  const volumes = stage.records('Volume').filter(({ successorOf }) => !successorOf);
  return [...volumes, ...stage.records('Disposal'), ...stage.records('VolumeSet')].flatMap((record) =>
    [...(record.status.message ?? '').matchAll(COMMAND)].flatMap(([, command = '']) => {
      const request = PLACEHOLDER.test(command) ? undefined : toRequest(command);
      // `ebsctl format` first reads which volume the record has, and then sends consent to format that volume.
      if (request?.op === 'format') request.volumeId ??= stage.record('Volume', request.name)?.disk?.volumeId ?? '';
      return request ? { record: `${record.kind}/${record.name}`, reason: record.status.reason, command, request } : [];
    }),
  );
}

function refusalIn(answer: Answer<unknown>): string | undefined {
  if (!answer.ok) return answer.error.message;
  const { items = [] } = answer.result as { items?: { change: string; message: string }[] };
  return items.find(({ change }) => change === 'refused')?.message;
}

/** Tries each advised command on a copy of the table. No worker reads the copy, so the run is not affected. */
export async function checkAdvice(stage: Stage): Promise<void> {
  const { settings, store } = stage.deployment;
  for (const { record, reason, command, request } of adviceOf(stage)) {
    const trial = stage.rig.deploy({
      settings,
      store: store.copy(await store.tableId()),
      intercept: ({ service }, proceed) => (service === 'lambda' || service === 'events' ? {} : proceed()),
    });
    const refusal = refusalIn(await stage.rig.finish(trial.request(JSON.parse(JSON.stringify(request)))));
    stage.hit('check: advice');
    const removedAt = 'name' in request ? stage.ledger.removedAt.get(request.name ?? '') : undefined;
    const isOutdated = record.startsWith('VolumeSet/') && isRecent(stage, removedAt);
    if (refusal && !allow(stage, 'record has just gone', isOutdated))
      stage.fail(`P4: ${reason} advises a ${request.op} that is refused`, `${record}: ebsctl ${command}: ${refusal}`);
  }
}
