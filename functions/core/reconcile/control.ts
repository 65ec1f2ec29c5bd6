import type { TrashView, View } from '../api/views.js';
import type { Instant } from '../util/time.js';

/** The deployment's own state. */
export interface Control {
  /** The table's id and the installation that it was last used by (R15). */
  identity: string;
  /** What was asked for before this time must be asked for again. */
  tableChangedAt?: Instant;
  paused?: { since: Instant; cause: 'Requested' | 'TableChanged' };
}

function pauseMessage({ cause }: NonNullable<Control['paused']>): string {
  return cause === 'Requested'
    ? 'The deployment is paused. To go on, run: ebsctl resume'
    : 'The table was restored or adopted, so the deployment is paused. Compare it with EC2 (ebsctl scan), then run: ebsctl resume';
}

/** P4: while the deployment is paused, that is what every unfinished record waits for. */
export function withPause<V extends View | TrashView>(view: V, paused: Control['paused']): V {
  const finished = ['Ready', 'Failed', 'Lost', 'Deleted'].includes(view.status.phase);
  if (!paused || finished) return view;
  return {
    ...view,
    status: { ...view.status, reason: 'Paused', message: pauseMessage(paused), nextAttemptAt: undefined },
  };
}
