import type { Answer } from '../../functions/core/api/errors.js';
import type { ApiRequest } from '../../functions/core/api/operations.js';
import type { Stage } from '../stage.js';
import { allow, isRecent } from './allowances.js';

// P4: a command that a message advises must succeed in the state that the message describes.

export interface Advice {
  record: string;
  reason?: string;
  command: string;
  request: ApiRequest;
}

/** `then: ebsctl ...` is for the state after the command before it, so it is left out. */
const COMMAND = /(?<!then:? (?:run: )?)ebsctl ([a-z]+(?: [\w/-]+)?(?: --[a-z-]+(?: (?!--|and\b|or\b)[\w-]+)?)*)/g;
/** The message leaves these for the reader to fill in. */
const PLACEHOLDER = /\b(ID|NAME|ZONE)\b/;
const AS_NAMED = ['attach', 'detach', 'move', 'restore', 'retry', 'release', 'resume', 'grow', 'format'];

const toField = (flag: string): string => flag.replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase());

/** The API request that `ebsctl` sends for a command, if the command changes something. */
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

/** What the messages tell people to run just now. */
export function adviceOf(stage: Stage): Advice[] {
  const volumes = stage.records('Volume').filter(({ successorOf }) => !successorOf);
  return [...volumes, ...stage.records('Disposal'), ...stage.records('VolumeSet')].flatMap((record) =>
    [...(record.status.message ?? '').matchAll(COMMAND)].flatMap(([, command = '']) => {
      const request = PLACEHOLDER.test(command) ? undefined : toRequest(command);
      // `ebsctl format` asks which volume the record has, and consents for that one.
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

/** Tries each command on a copy of the table that no worker reads, so the run goes on as if nobody had asked. */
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
