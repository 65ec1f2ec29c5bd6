import { createHash } from 'node:crypto';
import type { CloudFormationCustomResourceEvent } from 'aws-lambda';
import type { OperationName, RequestOf, ResultOf } from '../core/api.js';
import type { Kind, Manifest } from '../core/spec.js';
import { SECOND } from '../core/time.js';
import type { View } from '../core/views.js';
import type { Clock } from '../engine/ports.js';
import { DECLARED_BY, type RecordProperties } from './contract.js';

export type RecordEvent = CloudFormationCustomResourceEvent<RecordProperties>;
export type Api = <Op extends OperationName>(op: Op, request: RequestOf<Op>) => Promise<ResultOf<Op>>;

/** What to tell CloudFormation. It is filled in step by step, so that it is right wherever time runs out. */
export interface Progress {
  physicalId: string;
  attributes: Record<string, string>;
  /** What is being waited for. */
  state?: string;
}

interface Job {
  event: RecordEvent;
  api: Api;
  clock: Clock;
  progress: Progress;
}

const POLL_MS = 3 * SECOND;

/** `KIND/NAME/UID` for a record that the resource created, and `KIND/NAME/` for one that was already there. */
const physicalId = (kind: Kind, name: string, uid = ''): string => `${kind}/${name}/${uid}`;

const signature = (event: RecordEvent): string =>
  createHash('sha256').update(`${event.StackId}/${event.LogicalResourceId}`).digest('hex').slice(0, 32);

async function find(api: Api, kind: Kind, name: string): Promise<View | undefined> {
  const { items } = await api('list', { kind, names: [name] });
  return items[0] as View | undefined;
}

const describe = ({ kind, metadata, status }: View): string =>
  `${kind} ${metadata.name} is ${status.phase}. ${status.message ?? ''}`.trim();

async function waitUntilReady({ api, clock, progress }: Job, manifest: Manifest, waitMs: number): Promise<void> {
  const { kind, metadata } = manifest;
  const giveUpAt = clock.now() + waitMs;
  for (;;) {
    const view = await find(api, kind, metadata.name);
    if (!view) throw new Error(`${kind} ${metadata.name} was deleted before it was Ready.`);
    progress.state = describe(view);
    const phase = view.status.observedGeneration === view.metadata.generation ? view.status.phase : undefined;
    if (phase === 'Ready') {
      if (view.kind === 'Volume' && view.status.volumeId) progress.attributes.VolumeId = view.status.volumeId;
      return;
    }
    if (phase === 'Failed' || phase === 'Lost') throw new Error(progress.state);
    if (clock.now() >= giveUpAt) throw new Error(`Not Ready after ${waitMs / SECOND} seconds. ${progress.state}`);
    await clock.sleep(POLL_MS);
  }
}

export async function declare(job: Job): Promise<void> {
  const { event, api, progress } = job;
  const manifest: Manifest = JSON.parse(event.ResourceProperties.Document);
  const { kind, metadata } = manifest;
  const labels = { ...metadata.labels, [DECLARED_BY]: signature(event) };
  const { items } = await api('apply', { documents: [{ ...manifest, metadata: { ...metadata, labels } }] });

  // A new id makes CloudFormation remove the old one, so it changes only with the name.
  if (!progress.physicalId.startsWith(physicalId(kind, metadata.name))) {
    const applied = items.find((item) => item.kind === kind && item.name === metadata.name);
    progress.physicalId = physicalId(kind, metadata.name, applied?.change === 'created' ? applied.uid : undefined);
  }
  progress.attributes.Name = metadata.name;
  const waitSeconds = Number(event.ResourceProperties.WaitSeconds);
  if (waitSeconds > 0) await waitUntilReady(job, manifest, waitSeconds * SECOND);
}

/** Answers with why the record stays, if it does. */
export async function remove({ event, api, clock, progress }: Job): Promise<string | undefined> {
  if (event.ResourceProperties.OnRemoval !== 'Delete') return 'Kept, as the removal policy says.';
  const [kind, name, uid] = progress.physicalId.split('/') as [Kind, string?, string?];
  if (!name || !uid) return 'Nothing was deleted, because this resource created no record.';

  let view = await find(api, kind, name);
  if (view?.metadata.uid !== uid) return 'Nothing was deleted, because the record that this resource created is gone.';
  // Moving a construct creates its new resource first, and then removes the old one, which names the same record.
  if (view.metadata.labels?.[DECLARED_BY] !== signature(event))
    return `${kind} ${name} is kept, because something else has declared it since.`;

  const deleted = await api('delete', { kind, name, uid, ...(kind === 'VolumeSet' && { volumes: true }) });
  if (deleted.change === 'refused') throw new Error(deleted.message ?? `The delete of ${kind} ${name} was refused.`);
  // The functions that do the deleting may be next to go.
  for (view = await find(api, kind, name); view?.metadata.uid === uid; view = await find(api, kind, name)) {
    progress.state = describe(view);
    await clock.sleep(POLL_MS);
  }
  return undefined;
}
