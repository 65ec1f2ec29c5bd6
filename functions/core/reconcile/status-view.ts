import { API_VERSION, type Kind } from '../api/spec.js';
import type { Statuses, StatusView, View } from '../api/views.js';
import { toIso } from '../util/time.js';
import type { BaseRecord } from './record.js';
import type { Records } from './records.js';

export function statusOf({ status, due, generation }: BaseRecord<string>): StatusView {
  const { phase, reason, message, observedGeneration, history } = status;
  const finished = phase === 'Ready' && observedGeneration === generation;
  return {
    phase: phase === 'Ready' && !finished ? 'Updating' : phase,
    reason,
    message,
    // A record that queues for a token has no fixed time for its next attempt.
    nextAttemptAt: finished || phase === 'Failed' || due?.lane !== 'main' ? undefined : toIso(due.at),
    observedGeneration,
    history: history.map((entry) => ({ ...entry, at: toIso(entry.at) })),
  };
}

/** A record as the API shows it. A deleted record shows as `Deleting` at once, before the worker has planned it. */
export function viewWith<K extends Kind>(
  record: Records[K] & { kind: K },
  status: Statuses[K],
  isDeleting: boolean,
): View<K> {
  const { kind, name, labels, uid, generation, createdAt, spec } = record;
  const metadata = { name, labels, uid, generation, createdAt: toIso(createdAt) };
  return {
    apiVersion: API_VERSION,
    kind,
    metadata,
    spec,
    status: isDeleting ? { ...status, phase: 'Deleting' } : status,
  } as View<K>;
}
