import { ApiError } from '../../functions/core/api/errors.js';
import type { Deleted } from '../../functions/core/api/operations.js';
import type { Kind } from '../../functions/core/api/spec.js';
import { byKind, labelOf, type Target, targetOf } from '../arguments.js';
import type { Client } from '../client.js';
import type { Context } from '../context.js';
import { readDeclaration } from '../declare.js';
import { UsageError } from '../errors.js';
import { resolveTargets } from '../kind-or-volume.js';
import { count } from '../output.js';
import type { AnyView } from '../show/status.js';
import { gone } from '../waiting/goals.js';
import { MAX_LISTED } from '../waiting/progress.js';
import { type Awaited, awaited, type WaitOptions, waiterFor } from '../waiting/waiter.js';

interface Options extends WaitOptions {
  names: string[];
  file?: string[];
  detach?: boolean;
  force?: boolean;
  volumes?: boolean;
  yes?: boolean;
}

/**
 * When to delete each kind, in the order listed. A set would declare its deleted members again, so sets go before
 * volumes. A pool must wait until its members are gone. A backup goes after the volumes, which may be made from it.
 */
const STAGE_OF: Record<Kind, 'first' | 'afterMembers'> = {
  SweepPolicy: 'first',
  BackupPolicy: 'first',
  VolumeSet: 'first',
  Volume: 'first',
  Backup: 'first',
  Pool: 'afterMembers',
};
const STAGES = ['first', 'afterMembers'].map((stage) =>
  (Object.keys(STAGE_OF) as Kind[]).filter((kind) => STAGE_OF[kind] === stage),
);

/** A trash entry, or the hidden record of a migration, can be deleted only when its row is damaged. */
const isRowOnly = ({ kind, name }: Target): boolean => kind === 'Trash' || (kind === 'Volume' && name.includes('~'));

export async function run(options: Options, context: Context): Promise<number> {
  const waiter = waiterFor(options, context);
  const targets = await readTargets(options, context);
  await context.confirm(question(targets, options), options.yes);

  const client = await context.client();
  for (const target of targets.filter(isRowOnly)) {
    context.out.line(`${labelOf(target)} deleted: ${(await client.forget(target)).message}`);
  }
  const groups = byKind(targets.filter((target) => !isRowOnly(target)));
  let exitCode = 0;
  for (const kinds of STAGES) {
    const going: AnyView[] = [];
    for (const kind of kinds) {
      const names = groups.get(kind)?.map(({ name }) => name) ?? [];
      const views = new Map((await client.list(kind, { names })).map((view) => [view.metadata.name, view]));
      for (const item of await remove(client, kind, names, views, options)) {
        const view = views.get(item.name);
        const line = `${labelOf(item)} ${item.change}${item.message ? `: ${item.message}` : ''}`;
        if (item.change === 'refused') {
          context.err.line(line, 'red');
          exitCode = 1;
        } else context.out.line(line);
        if (view && item.change === 'deleting') going.push(view);
      }
    }
    await waiter?.until(going.map(awaited), gone);
    if (options.volumes) await waiter?.until(await membersGoing(client, going), gone);
  }
  return exitCode;
}

async function readTargets({ names, file, volumes, force }: Options, context: Context): Promise<Target[]> {
  if (names.length > 0 === (file !== undefined)) throw new UsageError('Give either names or -f FILE.');
  const targets = file
    ? (await readDeclaration({ file }, context)).manifests.map(targetOf)
    : await resolveTargets(names, context);
  if (!force && targets.some(({ kind }) => kind === 'Trash')) {
    throw new UsageError(
      'Trash entries expire by themselves and cannot be deleted. To bring a volume back, use "ebsctl restore".',
    );
  }
  if (volumes && !targets.some(({ kind }) => kind === 'VolumeSet')) {
    throw new UsageError('--volumes is for sets, as in: ebsctl delete set/NAME --volumes');
  }
  return targets;
}

function question(targets: Target[], { detach, force, volumes }: Options): string {
  const listed = targets.slice(0, MAX_LISTED).map(labelOf).join(', ');
  const more = targets.length > MAX_LISTED ? ` and ${count(targets.length - MAX_LISTED, 'other')}` : '';
  const consents = [
    volumes && ', with the volumes of each set',
    targets.some(({ kind }) => kind === 'Backup') && ', with the snapshots that we took for each backup',
    detach && ', detaching from any instance',
    force && !targets.every(isRowOnly) && ', by force, which can lose unwritten data',
  ];
  return `Delete ${listed}${more}${consents.filter(Boolean).join('')}?`;
}

async function remove(
  client: Client,
  kind: Kind,
  names: string[],
  views: Map<string, AnyView>,
  { detach, force, volumes }: Options,
): Promise<Deleted[]> {
  const consents = { detach, force, volumes: kind === 'VolumeSet' ? volumes : undefined };
  const [name] = names;
  if (name === undefined || names.length > 1) return (await client.deleteMany({ kind, names, ...consents })).items;

  // We send the record's uid, so that a repeat of this request cannot delete a new record that has taken the name.
  const view = views.get(name);
  // A damaged row is listed with an empty uid.
  const uid = (view && awaited(view).uid) || undefined;
  try {
    return [await client.delete({ kind, name, uid, ...consents })];
  } catch (error) {
    if (!(error instanceof ApiError) || !['Protected', 'Refused', 'Conflict'].includes(error.code)) throw error;
    return [{ kind, name, change: 'refused', message: error.message }];
  }
}

/** A set's record can disappear before its volumes do, so `--wait` has to wait for those volumes separately. */
async function membersGoing(client: Client, records: AnyView[]): Promise<Awaited[]> {
  const stems = records.flatMap((view) =>
    view.kind === 'VolumeSet' ? Object.keys(view.spec.templates).map((each) => `${view.metadata.name}-${each}`) : [],
  );
  if (stems.length === 0) return [];
  return (await client.list('Volume'))
    .filter(({ metadata, status }) => status.phase === 'Deleting' && stems.includes(metadata.name.replace(/-\d+$/, '')))
    .map(awaited);
}
