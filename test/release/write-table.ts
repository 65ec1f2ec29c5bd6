// Stores this version's table, stopped in the middle of everything: `npx tsx test/release/write-table.ts`.
// Run it just before a release. The file of a version that was released is never written again.
import { writeFileSync } from 'node:fs';
import { API_VERSION } from '../../functions/core/api/spec.js';
import { hostTag, TAG } from '../../functions/core/ebs/tags.js';
import { VERSION } from '../../functions/core/reconcile/settings.js';
import { packagePath } from '../../package-root.js';
import { deploy, newRig } from './deploy.js';
import { readFacts } from './facts.js';

const [A, B] = ['us-east-1a', 'us-east-1b'];
const rig = newRig(1);
const { ec2, hosts } = rig.cloud;

const traps = new Set<{ action: string; about: string; handle(proceed): unknown }>();
const { deployment, call, advance } = deploy(rig, {
  intercept({ action, input }, proceed) {
    const trap = [...traps].find((each) => each.action === action && JSON.stringify(input).includes(each.about));
    return trap ? trap.handle(proceed) : proceed();
  },
});
const timeOut = () => Promise.reject(Object.assign(new Error('The request timed out.'), { name: 'TimeoutError' }));

/** The function never hears back, so the intent stays in the table. */
function hang(action, about, { lands }) {
  const handle = (proceed) => {
    if (lands) proceed();
    return new Promise(() => {});
  };
  traps.add({ action, about, handle });
}

// Short, since every test run must wait these out.
const [grace, keepSnapshotFor] = ['2h', '3h'];

const declare = (kind, name, spec) =>
  call('apply', { documents: [{ apiVersion: API_VERSION, kind, metadata: { name }, spec }] });
const apply = (name, spec) => declare('Volume', name, { keepSnapshotFor, ...spec });
const remove = (name) => call('delete', { kind: 'Volume', name });
const idOf = (name) => ec2.volumes().find(({ tags }) => tags[TAG.name] === name).id;
const launch = (zone, group?) => ec2.launch({ zone, group, tags: { [hostTag('default')]: 'true' } });

const [host, brokerA, brokerB] = [launch(A), launch(A, 'kafka'), launch(B, 'kafka')];
const attach = { instance: host };
const mountedAt = (path) => ({ attach, mount: { path } });

await declare('Pool', 'fast', { capacity: '1Ti' });
await apply('steady', { size: '10Gi', pool: 'fast', ...mountedAt('/steady'), autoGrow: { max: '50Gi' } });
await apply('shrinking', { size: '200Gi', pool: 'fast', ...mountedAt('/shrinking') });
await apply('moving', { size: '100Gi', zone: A });
for (const name of ['growing', 'attaching', 'trashed', 'snapshotting', 'deleting'])
  await apply(name, { size: '5Gi', zone: A });
await apply('detaching', { size: '5Gi', attach });
const templates = { data: { size: '8Gi', mount: { path: '/kafka', services: ['kafka'] } } };
await declare('VolumeSet', 'kafka', { replicas: 2, zones: [A, B], attach: { autoScalingGroup: 'kafka' }, templates });

ec2.seedVolume({ tags: { cluster: 'old', [TAG.deployment]: 'default' } });
const foreign = ec2.seedVolume({ tags: { team: 'other' } });
const policy = {
  selector: { tags: { cluster: 'old' } },
  unattachedFor: '1h',
  grace,
  keepSnapshotFor,
  action: 'Destroy',
};
await declare('SweepPolicy', 'old-cluster', policy);
await advance('5m');

ec2.attach(idOf('moving'), host);
hosts.mount(idOf('moving'), '/by-hand');
for (const name of ['steady', 'kafka-data-0', 'kafka-data-1']) hosts.write(idOf(name), { id: name });
for (const name of ['shrinking', 'moving']) hosts.write(idOf(name), { id: name, bytes: 40 * 2 ** 30 });
hosts.unmount(idOf('moving'));
ec2.detach(idOf('moving'));
await remove('trashed');
await advance('90m');

const pending = ec2.seedVolume({ tags: { [TAG.deployment]: 'default' } });
await call('destroy', { volumeIds: [pending], grace, keepSnapshotFor });

// A create that lands only after its record has gone.
let landLate: () => unknown;
const holdBack = (proceed) => {
  landLate = proceed;
  return timeOut();
};
traps.add({ action: 'CreateVolume', about: 'abandoned', handle: holdBack });
await apply('abandoned', { size: '1Gi', zone: A });
await advance('2s');
await remove('abandoned');
await advance('12m');

await call('shrink', { name: 'shrinking', to: '80Gi' });
await call('move', { name: 'moving', zone: B });
hang('DeleteVolume', idOf('deleting'), { lands: true });
await remove('deleting');
await advance('100s');

traps.add({ action: 'PutEvents', about: '', handle: timeOut });
await apply('unannounced', { size: '1Gi', zone: A });
hang('CreateVolume', 'creating', { lands: true });
await apply('creating', { size: '2Gi', zone: A });
hang('AttachVolume', idOf('attaching'), { lands: true });
await call('attach', { name: 'attaching', instance: host });
hang('DetachVolume', idOf('detaching'), { lands: false });
await call('detach', { name: 'detaching' });
hang('ModifyVolume', idOf('growing'), { lands: false });
await call('grow', { name: 'growing', by: '4Gi', requestId: 'once' });
hang('CreateSnapshot', idOf('snapshotting'), { lands: true });
await remove('snapshotting');
await advance('15s');
landLate();
await apply('accepted', { size: '3Gi', zone: B });

/** How it must end. Every other volume and every snapshot goes in time. */
const outcome = {
  within: '29h',
  volumes: {
    accepted: { sizeGiB: 3, zone: B },
    attaching: { sizeGiB: 5, zone: A, instanceId: host },
    creating: { sizeGiB: 2, zone: A },
    detaching: { sizeGiB: 5, zone: A },
    growing: { sizeGiB: 9, zone: A },
    'kafka-data-0': { sizeGiB: 8, zone: A, instanceId: brokerA, path: '/kafka', writes: ['kafka-data-0'] },
    'kafka-data-1': { sizeGiB: 8, zone: B, instanceId: brokerB, path: '/kafka', writes: ['kafka-data-1'] },
    moving: { sizeGiB: 100, zone: B, writes: ['moving'] },
    shrinking: { sizeGiB: 80, zone: A, instanceId: host, path: '/shrinking', writes: ['shrinking'] },
    steady: { sizeGiB: 10, zone: A, instanceId: host, path: '/steady', writes: ['steady'] },
    unannounced: { sizeGiB: 1, zone: A },
  },
  untouched: [foreign],
  poolUseGiB: { fast: 90 },
};

const stored = {
  now: rig.clock.now(),
  tableId: await deployment.store.tableId(),
  installation: deployment.settings.installation,
  outcome,
  facts: readFacts(rig),
};
const items = deployment.store.items().map((item) => `    ${JSON.stringify(item)}`);
const text = `${JSON.stringify(stored, null, 2).slice(0, -2)},\n  "items": [\n${items.sort().join(',\n')}\n  ]\n}\n`;
writeFileSync(packagePath('test', 'fixtures', 'release', `table-${VERSION}.json`), text);
