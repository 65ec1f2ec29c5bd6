import pMap from 'p-map';
import { dueAt } from '../../core/reconcile/record.js';
import type { AnyRecord, RecordKey } from '../../core/reconcile/records.js';
import { type Instant, SECOND } from '../../core/util/time.js';
import type { Item, Ports } from '../ports.js';
import { type Entry, entryOf, LONGEST_ROUND_MS } from './due.js';
import { bodyOf, isReadable, newItem, toRecord } from './items.js';
import { isWorkerRunning } from './lease.js';
import { Table } from './table.js';

/** More keys than this are found through the index. By the time that these are done, it has caught up. */
const KEYS_A_WAKE_UP = 100;

/** A record that is due now may be in the middle of a pass that looked too early, so it is written to all the same. */
function woken(record: AnyRecord, now: Instant): AnyRecord | undefined {
  const { intent, due } = record;
  const soon = now + (record.isBulk ? LONGEST_ROUND_MS : SECOND / 2);
  const imminent = due && (due.lane !== 'main' || (due.at > now && due.at <= soon));
  return intent || imminent ? undefined : { ...record, due: dueAt(now) };
}

/** Makes records due now, or those of them that `concerns` picks. */
export async function makeDue(
  ports: Ports,
  table: Table,
  keys: RecordKey[],
  concerns: (record: AnyRecord) => boolean = () => true,
): Promise<void> {
  const items = (await ports.store.get(keys)).filter((item) => item !== undefined).filter(isReadable);
  const wake = (first: AnyRecord) => (record: AnyRecord) => {
    const now = ports.clock.now();
    // Another writer has just made it due, so a pass will look after this moment. Many events can race for one record.
    const isWoken = record.revision !== first.revision && record.due !== undefined && record.due.at <= now;
    return !isWoken && concerns(record) ? woken(record, now) : undefined;
  };
  await pMap(
    items.map((item) => toRecord(item)),
    (record) => table.update(record, wake(record), record),
    { concurrency: 16 },
  );
}

/**
 * Tells the worker which keys are due, since the index may not show them yet.
 *
 * We write the wake-up and then read the lease; a worker that exits gives up the lease and then reads the wake-ups.
 * Whichever way the two interleave, one of them sees the other.
 */
async function wakeWorker(ports: Ports, keys: Entry[]): Promise<void> {
  const put = newItem(ports, { kind: 'WakeUp', name: ports.randomId() }, keys);
  await ports.store.write([{ put }]);
  if (!(await isWorkerRunning(ports))) await ports.startWorker();
}

export async function takeWakeUps(ports: Ports): Promise<Entry[]> {
  const { items } = await ports.store.list('WakeUp', { limit: 50 });
  await Promise.all(items.map(({ kind, name }) => ports.store.write([{ remove: { kind, name } }])));
  return items.filter(isReadable).flatMap((item) => bodyOf<Entry[]>(item));
}

export const hasWakeUps = async ({ store }: Ports): Promise<boolean> =>
  (await store.list('WakeUp', { limit: 1 })).items.length > 0;

/** For every function but the worker: gives `work` the table, and afterwards wakes the worker for whatever it made due. */
export async function withTable<T>(ports: Ports, work: (table: Table) => Promise<T>): Promise<T> {
  const keys: Entry[] = [];
  const note = (items: Item[]) => {
    const now = ports.clock.now();
    for (const { due, ...key } of items.map(entryOf))
      if (due && due.at <= now && keys.length < KEYS_A_WAKE_UP) keys.push(key);
  };
  try {
    return await work(new Table(ports, note));
  } finally {
    // What was stored stands, and the next tick finds it.
    if (keys.length > 0)
      await wakeWorker(ports, keys).catch((error: unknown) => ports.log.warn('Could not wake the worker', { error }));
  }
}
