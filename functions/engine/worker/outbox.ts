import pMap from 'p-map';
import type { OutboxEvent } from '../../core/api/events.js';
import { dueAt } from '../../core/reconcile/record.js';
import { DAY, MINUTE } from '../../core/util/time.js';
import type { Item, Ports } from '../ports.js';
import { bodyIfReadable } from '../store/items.js';

/** We try for as long as EventBridge itself retries a target. */
const GIVE_UP_MS = DAY;

/**
 * Sends outbox events at least once: an event stays in the table until EventBridge accepts it, or we give up. Returns
 * the items that are to be tried again.
 */
export async function sendEvents(ports: Ports, items: Item[]): Promise<Item[]> {
  const { bus, store, clock, log } = ports;
  const outbox = items.flatMap((item) => bodyIfReadable<OutboxEvent>(item) ?? []).sort((a, b) => a.at - b.at);
  const sent = new Set(await bus.publish(outbox));
  const now = clock.now();
  const retried = await pMap(
    items,
    async (item) => {
      const event = bodyIfReadable<OutboxEvent>(item);
      if (event && !sent.has(event.id) && now < event.at + GIVE_UP_MS) {
        const put = { ...item, due: dueAt(now + MINUTE) };
        await store.write([{ put, expect: item.revision }]);
        return [put];
      }
      if (!event || !sent.has(event.id)) log.error('Gave up on sending an event', { event: item.body });
      await store.write([{ remove: { kind: item.kind, name: item.name } }]);
      return [];
    },
    { concurrency: 16 },
  );
  return retried.flat();
}
