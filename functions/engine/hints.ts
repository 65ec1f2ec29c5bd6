import { ApiError } from '../core/api.js';
import { attachedUnseen } from '../core/disposal/outcome.js';
import type { Hint } from '../core/events.js';
import { LINK } from '../core/links.js';
import { dueAt } from '../core/records/base.js';
import type { AnyRecord, RecordKey } from '../core/records/index.js';
import { claimOf, isLink, linksUnder } from './links.js';
import type { Ports } from './ports.js';
import type { Table } from './table.js';
import { makeDue, withTable } from './wake.js';

const MAX_CAUSE_LENGTH = 300;

async function linked(ports: Ports, prefix: string): Promise<RecordKey[]> {
  return (await linksUnder(ports, prefix)).map(({ owner }) => owner);
}

/** An event is only a hint, so a record that cannot be read goes without it. */
function unlessUnreadable(error: unknown): undefined {
  if (!(error instanceof ApiError)) throw error;
}

async function onVolume(
  ports: Ports,
  table: Table,
  { volumeId, failureCause, attached }: Extract<Hint, { about: 'volume' }>,
): Promise<void> {
  const now = ports.clock.now();
  const claim = await claimOf(ports, volumeId);
  const owners = isLink(claim) ? [claim.owner] : failureCause ? await linked(ports, LINK.creating(volumeId)) : [];
  const told = (record: AnyRecord): AnyRecord | undefined => {
    if (record.kind === 'Volume' && failureCause)
      return { ...record, failureCause: failureCause.slice(0, MAX_CAUSE_LENGTH) };
    // R6: a move's last snapshot stands for the volume only while nobody attaches it.
    const stage = record.kind === 'Volume' && record.migration?.type === 'move' ? record.migration.stage : undefined;
    // R6: a move hears of an attachment by an event too. Mutation: never.
    if (record.kind === 'Volume' && record.disk && attached && (stage === 'finalSnapshot' || stage === 'creating'))
      return { ...record, disk: { ...record.disk, foreignAttachAt: now } };
    // R6: an attachment that came and went between our looks still voids the snapshot.
    const voids =
      record.kind === 'Disposal' && attached && record.snapshots.current && record.deleteAcceptedAt === undefined;
    // R6: an attachment in an event voids the snapshot. Mutation: never.
    return voids ? { ...attachedUnseen(record, now), due: record.intent ? record.due : dueAt(now) } : undefined;
  };
  if (failureCause || attached) for (const owner of owners) await table.update(owner, told).catch(unlessUnreadable);
  await makeDue(ports, table, owners);

  // It restarts the clock of an unowned volume, too.
  const sighting =
    attached && !claim ? await table.get({ kind: 'Sighting', name: volumeId }).catch(unlessUnreadable) : undefined;
  if (sighting) await table.commit([{ before: sighting }]);
}

/** An event only says where to look. What it claims is never grounds to change anything in EC2 (P5). */
export function takeHint(ports: Ports, hint: Hint): Promise<void> {
  return withTable(ports, async (table) => {
    if (hint.about === 'volume') return onVolume(ports, table, hint);
    const onHost = await linked(ports, LINK.host(hint.instanceId));
    if (hint.about === 'command') {
      return makeDue(ports, table, onHost, (record) => record.kind === 'Volume' && record.disk?.command !== undefined);
    }
    return makeDue(ports, table, [...onHost, ...(await linked(ports, LINK.seeking))]);
  });
}
