import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { AUDIT_KEY } from '../../functions/engine/store/audit-report.js';
import { addMount } from '../../sandbox/model/hosts/machine.js';
import { checkDrillHost } from '../../simulator/check/backups/drills.js';
import { snapshotIdsOf } from '../../simulator/check/backups/facts.js';
import {
  checkListed,
  checkRestoredThere,
  checkSurvivorsCall,
  wholeCopies,
} from '../../simulator/check/backups/lost-region.js';
import { checkLateCount } from '../../simulator/check/backups/problems.js';
import { backupFindings } from '../../simulator/check/backups/rest.js';
import { checkChosen, checkCopied } from '../../simulator/check/backups/sources.js';
import { BACKUPS } from '../../simulator/people/backups.js';
import { apply } from '../../simulator/people/props.js';
import { DEPLOYMENT, SECOND_REGION } from '../../simulator/stage.js';
import { DRILL_HOST, scheduleFrom } from '../../simulator/workload/backup-specs.js';
import { tagList } from '../iam/support.js';
import { inService, WORKER } from './support.js';

const A = { kind: 'Volume', name: 'a' };
const expire = (body) => ({ ...body, lifecycle: { state: 'deleting', at: 0 } });

/** The volumes `a` and `b` of one service, with one completed backup. */
async function backedUp(request = {}) {
  const scene = await inService();
  const { stage, instanceId, wait } = scene;
  apply(stage, 'Volume', 'b', {
    size: '4Gi',
    attach: { instance: instanceId },
    mount: { path: '/wal', services: ['db'] },
  });
  await wait(2);
  const newest = () => stage.records('Backup').sort((a, b) => b.createdAt - a.createdAt)[0];
  const backUp = async (more = {}) => {
    stage.ask('backup', { names: ['a', 'b'], ...more });
    await wait(3);
    return newest();
  };
  const runPolicy = async (more = {}) => {
    const schedule = scheduleFrom(stage.now + 60_000);
    apply(stage, 'BackupPolicy', 'p', { selector: { names: ['a', 'b'] }, schedule, keep: { last: 2 }, ...more });
    await wait(4);
    return newest();
  };
  const backup = await backUp(request);
  const findings = () => [...backupFindings(stage)].map(({ check }) => check).join('\n');
  expect([backup.status.phase, scene.objection(), findings()]).toEqual(['Ready', undefined, '']);
  return { ...scene, backup, snapshotId: snapshotIdsOf(backup)[0], backUp, runPolicy, findings };
}

const hideProblems = ({ deployment: { store } }) => {
  const item = store.peek(AUDIT_KEY);
  return store.write([
    { put: { ...item, body: { ...item.body, summary: { ...item.body.summary, backupProblems: 0 } } } },
  ]);
};

describe("the simulator's checker, on consistency (R24), objects to", () => {
  it('a freeze that lasts longer than anyone asked for', async () => {
    const { stage, cloud, instanceId, volumeId, wait, objection } = await backedUp();
    cloud.hosts.host(instanceId).mounts.get(volumeId).frozenBy = 'run';
    cloud.journal.push({ at: stage.now, action: 'Freeze', ids: [volumeId, instanceId], input: { runId: 'run' } });
    expect(objection()).toBeUndefined();
    await wait(1);
    expect(objection()).toMatch(/outlived its timeout/);
  });

  it('a tag that claims a freeze', async () => {
    const { misbehave, snapshotId } = await backedUp();
    const Tags = tagList({ [TAG.consistency]: 'Filesystem' });
    expect(misbehave('CreateTags', { Resources: [snapshotId], Tags })).toMatch(/claimed a freeze/);
  });

  it('a record that claims a freeze', async () => {
    const { forge, backup } = await backedUp();
    forge(backup, (body) => ({ ...body, stage: { state: 'pending', consistency: 'Crash' } }));
    expect(forge(backup, () => ({ ...backup, stage: { ...backup.stage, consistency: 'Filesystem' } }))).toMatch(
      /claimed a freeze/,
    );
  });

  it('a claim of one instant for snapshots that were taken apart', async () => {
    const { misbehave, cloud, snapshotId } = await backedUp();
    const { tags, volumeId } = cloud.ec2.snapshot(snapshotId);
    const TagSpecifications = [{ ResourceType: 'snapshot', Tags: tagList(tags) }];
    expect(misbehave('CreateSnapshot', { VolumeId: volumeId, TagSpecifications })).toMatch(/taken apart/);
  });
});

describe("the simulator's checker, on retention (R25, R18), objects to", () => {
  it('a completed backup whose snapshot is not its own', async () => {
    const { forge, backup, cloud, volumeId } = await backedUp();
    const snapshot = { state: 'tagged', id: cloud.ec2.takeSnapshot(volumeId), at: 0 };
    forge(backup, (body) => ({ ...body, stage: { state: 'pending', consistency: 'Crash' } }));
    expect(forge(backup, () => ({ ...backup, members: [{ ...backup.members[0], snapshot }] }))).toMatch(
      /without its snapshot/,
    );
  });

  it('deleting a snapshot of a backup that is kept', async () => {
    const { misbehave, snapshotId } = await backedUp();
    expect(misbehave('DeleteSnapshot', { SnapshotId: snapshotId })).toMatch(/backup that is kept/);
  });

  it("deleting a person's snapshot that has a backup's tags", async () => {
    const { misbehave, cloud, volumeId, snapshotId } = await backedUp();
    const SnapshotId = cloud.ec2.takeSnapshot(volumeId, cloud.ec2.snapshot(snapshotId).tags);
    expect(misbehave('DeleteSnapshot', { SnapshotId })).toMatch(/someone else's snapshot/);
  });

  it('an expiry before keepFor has passed', async () => {
    const { forge, backup, backUp } = await backedUp();
    await backUp();
    expect(forge(backup, expire)).toMatch(/was to be kept/);
  });

  it("an expiry against the policy's keep", async () => {
    const { forge, runPolicy } = await backedUp();
    const first = await runPolicy();
    await runPolicy();
    expect(forge(first, expire)).toMatch(/was to be kept/);
  });

  it('the expiry of the newest backup', async () => {
    const { forge, backup } = await backedUp({ keepFor: '1m' });
    expect(forge(backup, expire)).toMatch(/newest backup/);
  });

  it('the expiry of an older backup of a lost volume', async () => {
    const { forge, backup, backUp, cloud, volumeId, wait, stage } = await backedUp({ keepFor: '1h' });
    await backUp();
    cloud.ec2.detach(volumeId, { force: true });
    cloud.ec2.deleteVolume(volumeId);
    await wait(70);
    expect([stage.record('Volume', 'a').status.phase, stage.violation]).toEqual(['Lost', undefined]);
    expect(forge(backup, expire)).toMatch(/R18: expired a backup of a lost volume/);
  });
});

describe("the simulator's checker, once backups should be at rest, objects to", () => {
  it('a snapshot that no backup wants', async () => {
    const { cloud, volumeId, snapshotId, findings } = await backedUp();
    cloud.ec2.as(WORKER).takeSnapshot(volumeId, cloud.ec2.snapshot(snapshotId).tags);
    expect(findings()).toMatch(/has leaked/);
  });

  it('a snapshot that is missing, until the audit counts its backup as failed', async () => {
    const { stage, cloud, snapshotId, findings, wait } = await backedUp();
    cloud.ec2.deleteSnapshot(snapshotId);
    expect(findings()).toMatch(/Ready without its snapshots/);
    await wait(30);
    expect(findings()).toBe('');
    await hideProblems(stage);
    expect(findings()).toMatch(/failed backup is not counted/);
  });

  it('a late backup that is not counted', async () => {
    const { stage, backUp, wait } = await backedUp();
    const since = stage.now;
    stage.spell = { fault: 'throttled', until: Infinity };
    await backUp();
    await wait(72);
    checkLateCount(stage, since);
    expect(stage.violation).toBeUndefined();
    await hideProblems(stage);
    checkLateCount(stage, since);
    expect(stage.violation.check).toMatch(/late backup is not counted/);
  });
});

describe("the simulator's checker, on restores and clones, objects to", () => {
  it('a restore to a time that passes over a newer backup', async () => {
    const { stage, backUp, snapshotId } = await backedUp();
    await backUp();
    checkChosen(stage, { op: 'restoreBackup', names: ['a'], at: 'now' }, stage.record('Volume', 'a').uid, snapshotId);
    expect(stage.violation.detail).toMatch(/is newer/);
  });

  it('a switch of only one volume', async () => {
    const { stage, backup, wait, forge, cloud, snapshotId } = await backedUp();
    stage.ask('restoreBackup', { backup: backup.name });
    await wait(1, () => stage.record('Volume', 'a').migration !== undefined);
    const volumeId = cloud.ec2.seedVolume({ snapshotId });
    expect(forge(A, (body) => ({ ...body, disk: { ...body.disk, volumeId } }))).toMatch(/only some volumes/);
  });

  it('a service on one old and one restored volume', async () => {
    const { stage, backup, wait, forge, cloud, instanceId, volumeId } = await backedUp();
    const host = cloud.hosts.host(instanceId);
    const unit = host.units.get(volumeId);
    stage.ask('restoreBackup', { backup: backup.name });
    await wait(10);
    expect([stage.violation, cloud.hosts.services(instanceId)]).toEqual([undefined, ['db']]);
    cloud.ec2.attach(volumeId, instanceId);
    addMount(host, unit);
    host.units.set(volumeId, unit);
    expect(forge(A, (body) => ({ ...body }))).toMatch(/mix of old and restored/);
  });

  it.each([
    ['a clone', () => ({ fromVolume: 'a' }), /data of its source/],
    ['a volume from a backup', ({ name }) => ({ fromBackup: `${name}/a` }), /data of its backup/],
  ])("%s with another volume's data", async (_, specOf, expected) => {
    const { stage, cloud, backup } = await backedUp();
    const volumeId = cloud.ec2.seedVolume({ snapshotId: snapshotIdsOf(backup)[1] });
    checkCopied(stage, { uid: 'c', name: 'c', spec: specOf(backup) }, volumeId);
    expect(stage.violation.check).toMatch(expected);
  });
});

describe("the simulator's checker, on drills, objects to", () => {
  async function drilling() {
    const scene = await backedUp();
    const { stage, runPolicy, wait } = scene;
    BACKUPS['set a host aside for drills'](stage);
    await runPolicy({ verify: { every: '7d', attach: { tags: DRILL_HOST }, check: 'verify.service' } });
    const restored = () =>
      stage.records('Volume').find(({ uid, disk }) => disk && stage.ledger.backups.drilled.has(uid));
    await wait(15, () => restored() !== undefined);
    return { ...scene, restored: restored(), drill: stage.records('Drill')[0] };
  }

  it("the use of the source's host", async () => {
    const { stage, cloud, restored, instanceId } = await drilling();
    checkDrillHost(stage, cloud.ec2.volume(restored.disk.volumeId), instanceId);
    expect(stage.violation.check).toMatch(/source's host/);
  });

  it('a pass that proves nothing', async () => {
    const { forge, drill } = await drilling();
    expect(forge(drill, (body) => ({ ...body, last: { result: 'Passed', finishedAt: 'now' } }))).toMatch(
      /without proving/,
    );
  });

  it('its volumes, until they are gone', async () => {
    const { findings, wait } = await drilling();
    expect(findings()).toMatch(/drill has left a volume/);
    await wait(15);
    expect(findings()).toBe('');
  });
});

describe("the simulator's checker, in the second region, objects to", () => {
  it.each([
    ['a copy that is not listed', checkListed, /not listed/],
    ['a restore that never comes', checkRestoredThere, /lacks its data/],
    [
      'the deletion of a copy',
      (stage, _, [{ id }]) => checkSurvivorsCall(stage, 'DeleteSnapshot', { SnapshotId: id }),
      /another region's copy/,
    ],
  ])('%s', async (_, check, expected) => {
    const { stage, runPolicy, wait } = await backedUp();
    stage.deployment.settings.copyRegions = [SECOND_REGION];
    Object.assign(stage.weather.rates, { 'call refused for good': 0 });
    Object.assign(stage.weather.modelRates, { createEndsInError: 0 });
    await runPolicy({ copyTo: [{ region: SECOND_REGION }] });
    await wait(2);
    check(stage, stage.deploy(DEPLOYMENT, SECOND_REGION), wholeCopies(stage)[0]);
    expect(stage.violation.check).toMatch(expected);
  });
});
