import type { ApiRequest } from '../../functions/core/api.js';
import { toGiB } from '../../functions/core/quantity.js';
import type { AnyRecord, Pool } from '../../functions/core/records/index.js';
import type { Volume } from '../../functions/core/records/volume.js';
import type { Stored } from '../faults/landing.js';
import type { Stage } from '../stage.js';
import { lostWrites } from './allowances.js';
import { declared, isDoomed, isRetained, keepMsOf } from './deletion.js';
import { readJournal } from './journal.js';

const labelOf = ({ kind, name }: AnyRecord): string => `${kind}/${name}`;

function count(stage: Stage, { before, after }: Stored): undefined {
  if (!after) return stage.say(() => `${before && labelOf(before)} is removed`);
  const { phase, reason, message } = after.status;
  if (after.intent && after.intent.id !== before?.intent?.id) {
    const { action } = after.intent;
    stage.hit(`action: ${action.type}${action.type === 'SendCommand' ? ` ${action.request.operation}` : ''}`);
  }
  if (after.kind === 'Disposal' && !before) stage.hit(`disposal: ${after.cause}`);
  if (phase === before?.status.phase && reason === before.status.reason) return;
  stage.say(() => `${labelOf(after)} is ${phase} ${reason ?? ''} ${message ?? ''}`.trim());
  if (phase !== before?.status.phase) stage.hit(`phase: ${phase}`);
  if (reason) stage.hit(`reason: ${reason}`);
}

function checkPool(stage: Stage, name: string): void {
  const pool = stage.record('Pool', name);
  const charges = [...stage.records('Volume'), ...stage.records('Disposal')].flatMap((record) => record.charges);
  const chargedGiB = charges.reduce((sum, charge) => sum + (charge.pool === name ? charge.sizeGiB : 0), 0);
  if (chargedGiB !== (pool?.usedGiB ?? 0))
    stage.fail('Pools: use differs from the charges', `${name} says ${pool?.usedGiB}, and has ${chargedGiB}`);
}

function checkOverdraft(stage: Stage, before: Pool | undefined, { name, usedGiB, spec }: Pool): void {
  if (usedGiB > (before?.usedGiB ?? 0) && spec.capacity && usedGiB > toGiB(spec.capacity))
    stage.fail('Pools: overdrawn', `${name} has given ${usedGiB} GiB of ${spec.capacity}`);
}

/** A record may change volumes only by a migration that a person asked for, and with all of its data. */
function checkSwitch(stage: Stage, before: Volume, oldId: string, newId: string): undefined {
  const { ledger, cloud } = stage;
  const type = before.migration?.type;
  if (!type) return stage.fail('P2: replaced a volume implicitly', `${before.name}: ${oldId} by ${newId}`);
  stage.hit(`migration: ${type} switched`);
  ledger.of(newId).wasReady = true;
  if (type === 'restore') {
    ledger.of(oldId).keptBecause = 'a restore replaced it';
    return;
  }
  ledger.of(oldId).replaced = { at: stage.now, by: newId, keepMs: keepMsOf(before) };
  const [original, copy] = [oldId, newId].map((id) => cloud.ec2.volume(id, { deleted: true }));
  const lost = lostWrites(stage, original?.data.writes ?? [], copy?.data.writes ?? [], copy?.createdAt ?? 0);
  if (lost.length > 0) stage.fail(`P2: a ${type} lost writes`, `${newId} lacks ${lost} of ${oldId}`);
}

function followVolume(stage: Stage, before: Volume | undefined, after: Volume | undefined): void {
  const { ledger } = stage;
  const [oldId, newId] = [before?.disk?.volumeId, after?.disk?.volumeId];
  if (before?.member && after && !after.member) ledger.leftSet(after, before.member.set);
  if (after?.leaving?.mode === 'delete' && !before?.leaving && !after.successorOf) {
    if (isDoomed(stage, after)) ledger.doomed.add(after.uid);
    else stage.fail('P2: began a delete that nobody asked for', after.name);
  }
  if (before?.migration && after && !after.migration && oldId === newId)
    stage.hit(`migration: ${before.migration.type} undone`);
  if (before && !after && before.leaving?.mode === 'release') ledger.keptUids.add(before.uid);
  if (before && !after && isRetained(before)) ledger.keptUids.add(before.uid);
  if (before && oldId && oldId !== newId) {
    const history = ledger.of(oldId);
    history.changedHandsAt = stage.now;
    if (before.leaving?.mode === 'release') history.keptBecause = 'it was released';
    else if (!after && isRetained(before)) history.keptBecause = 'it was retained';
    if (newId) checkSwitch(stage, before, oldId, newId);
  }
  if (!after || !newId) return;
  const history = ledger.of(newId);
  if (oldId !== newId) {
    if (history.holder) history.changedHandsAt = stage.now;
    history.replaced = undefined;
    const rival = stage.records('Volume').find(({ name, disk }) => name !== after.name && disk?.volumeId === newId);
    const trash = stage.record('Disposal', newId);
    if (rival || (trash && trash.deletedAt === undefined)) stage.fail('P2: a volume has two owners', newId);
  }
  history.holder = after;
  if (after.status.phase === 'Ready' && !after.successorOf) history.wasReady = true;
  if (declared(after).attach?.forceDetachAfter) history.mayForce = true;
}

function checkGrowth(stage: Stage, request: ApiRequest, { uid, name }: Volume): void {
  if (request.op !== 'grow' || !request.requestId) return;
  const key = `${uid} ${request.requestId}`;
  if (stage.ledger.countedRequests.has(key)) stage.fail('R12: a growth counted twice', `${name}: ${request.requestId}`);
  stage.ledger.countedRequests.add(key);
}

/** Judges one transaction of the table, and learns from it which volume people know by which name. */
export function checkCommit(stage: Stage, changes: Stored[], request: ApiRequest | undefined): void {
  const { ledger } = stage;
  readJournal(stage);
  for (const change of changes) {
    const { before, after, due } = change;
    const record = (after ?? before) as AnyRecord;
    count(stage, change);
    if (request) ledger.requestStored(request, change);
    if (record.kind === 'Volume') followVolume(stage, before as Volume | undefined, after as Volume | undefined);
    if (request && after?.kind === 'Volume') checkGrowth(stage, request, after);
    if (record.kind === 'Disposal') {
      const history = ledger.of(record.name);
      history.wasTrashed = true;
      if (!after) history.changedHandsAt = stage.now;
      if (!after && record.sweep) history.keptBecause = 'its sweep was called off';
    }
    if (after?.kind === 'Pool') checkOverdraft(stage, before as Pool | undefined, after);
    if (record.kind === 'Pool') checkPool(stage, record.name);
    if (record.kind === 'Volume' || record.kind === 'Disposal') {
      const { disk, charges } = record;
      if (disk?.foreignAttachAt) ledger.of(disk.volumeId).noticedUpTo = disk.foreignAttachAt;
      const earlier = (before as Volume | undefined)?.charges;
      if (earlier !== charges || !after)
        for (const { pool } of [...charges, ...(earlier ?? [])]) if (pool) checkPool(stage, pool);
    }
    const isAtRest = after?.status.phase === 'Ready' || after?.status.phase === 'Failed';
    if (after && !isAtRest && !due) stage.fail('P4: an unfinished record has no next attempt', labelOf(after));
  }
}
