// This folder serves the `on-event` function. It finds the records that an AWS event concerns, and makes them due.
// Start at `handleTrigger` below.

import { ApiError } from '../../core/api/errors.js';
import { LINK } from '../../core/reconcile/links.js';
import type { AnyRecord, RecordKey } from '../../core/reconcile/records.js';
import type { Trigger, VolumeTrigger } from '../../core/reconcile/trigger.js';
import { kindOf } from '../../core/registry/kinds.js';
import type { Ports } from '../ports.js';
import { claimOf, isLink, linksUnder } from '../store/links.js';
import type { Table } from '../store/table.js';
import { makeDue, withTable } from '../store/wake.js';

async function linked(ports: Ports, prefix: string): Promise<RecordKey[]> {
  return (await linksUnder(ports, prefix)).map(({ owner }) => owner);
}

/** Events only make things faster, so we skip a record that cannot be read. */
function unlessUnreadable(error: unknown): undefined {
  if (!(error instanceof ApiError)) throw error;
}

async function onVolume(ports: Ports, table: Table, trigger: VolumeTrigger): Promise<void> {
  const { volumeId, failureCause, attached } = trigger;
  const now = ports.clock.now();
  const claim = await claimOf(ports, volumeId);
  const owners = isLink(claim) ? [claim.owner] : failureCause ? await linked(ports, LINK.creating(volumeId)) : [];
  const told = (record: AnyRecord) => kindOf(record).afterVolumeEvent(record, trigger, now);
  if (failureCause || attached) for (const owner of owners) await table.update(owner, told).catch(unlessUnreadable);
  await makeDue(ports, table, owners);

  // If a volume that nothing owns was attached, we remove its sighting, so that its idle time starts over.
  const sighting =
    attached && !claim ? await table.get({ kind: 'Sighting', name: volumeId }).catch(unlessUnreadable) : undefined;
  if (sighting) await table.commit([{ before: sighting }]);
}

/** An event only tells us which records to plan again. We never change anything in EC2 on the event's word (P5). */
export function handleTrigger(ports: Ports, trigger: Trigger): Promise<void> {
  return withTable(ports, async (table) => {
    if (trigger.about === 'volume') return onVolume(ports, table, trigger);
    const onHost = await linked(ports, LINK.host(trigger.instanceId));
    if (trigger.about === 'command') {
      return makeDue(ports, table, onHost, (record) => record.kind === 'Volume' && record.disk?.command !== undefined);
    }
    return makeDue(ports, table, [...onHost, ...(await linked(ports, LINK.seeking))]);
  });
}
