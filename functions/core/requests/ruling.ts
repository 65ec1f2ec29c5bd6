import { ApiError } from '../api.js';
import { FORMAT_VERSION } from '../records/base.js';
import type { AnyRecord, Change } from '../records/index.js';
import type { Volume } from '../records/volume.js';
import type { Observed } from '../world.js';

/** What a request changes, in one transaction, and its answer. If the table has moved on, it is ruled on again. */
export interface Ruling<Result> {
  changes: Change[];
  result: Result;
}

export const unchanged = <Result>(result: Result): Ruling<Result> => ({ changes: [], result });

export const changed = <Result>(
  before: AnyRecord | undefined,
  after: AnyRecord | undefined,
  result: Result,
): Ruling<Result> => ({
  changes: [{ before, after }],
  result,
});

export const VOLUME_ID = /^vol-[0-9a-f]+$/;

export const notFound = (kind: string, name: string): ApiError =>
  new ApiError(
    'NotFound',
    `There is no ${kind} named ${name}. To see what there is, run: ebsctl get ${LISTS[kind] ?? 'volumes'}`,
  );

const LISTS: Record<string, string> = { Pool: 'pools', VolumeSet: 'sets', SweepPolicy: 'policies', Trash: 'trash' };

export function existingVolume(name: string, seen: Observed): Volume {
  const volume = seen.record('Volume', name);
  if (!volume || volume.successorOf) throw notFound('Volume', name);
  return volume;
}

export const beingDeleted = (name: string): ApiError =>
  new ApiError('Conflict', `${name} is being deleted, and its name is taken until that is done. Try again then.`, {
    retryable: true,
  });

export function assertNotMigrating({ name, migration }: Volume): void {
  if (!migration) return;
  throw new ApiError(
    'Conflict',
    `${name} is in the middle of a ${migration.type}. Wait for it, or run: ebsctl ${migration.type} ${name} --cancel`,
  );
}

/** A volume that can be edited now. */
export function editableVolume(name: string, seen: Observed): Volume {
  const volume = existingVolume(name, seen);
  if (volume.leaving) throw beingDeleted(name);
  assertNotMigrating(volume);
  return volume;
}

export function assertNotMember({ name, member }: Volume): void {
  if (member) throw new ApiError('Refused', `${name} belongs to the set ${member.set}. Change the set instead.`);
}

export const newerFormat = (kind: string, name: string, format: number): ApiError =>
  new ApiError(
    'NewerFormat',
    `${kind}/${name} is stored in format ${format}, and this release reads only ${FORMAT_VERSION}. It is left alone. Deploy the newer release again.`,
  );
