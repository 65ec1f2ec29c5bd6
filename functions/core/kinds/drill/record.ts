import type { AttachSpec } from '../../api/spec.js';
import { type BaseRecord, newRecord, revised } from '../../reconcile/record.js';
import type { Instant } from '../../util/time.js';
import type { SentCommand } from '../backup/record.js';
import type { DrillView } from '../backup/spec.js';

/** A drill that is under way. It keeps the policy's `verify` as that was at its start. */
export interface Running {
  backup: string;
  verify: { every: string; attach: Pick<AttachSpec, 'instance' | 'autoScalingGroup' | 'tags'>; check?: string };
  startedAt: Instant;
}

/** The drills of the volumes that share a backup. The record stays between drills, to remember the last result. */
export interface Drill extends BaseRecord<'Drill'> {
  policy: string;
  /** The names of the volumes that were backed up. */
  volumes: string[];
  stage:
    | { state: 'idle' }
    | ({ state: 'choosingHost' | 'cleaning' } & Running)
    | ({ state: 'restoring'; instanceId: string } & Running)
    | ({ state: 'checking'; instanceId: string; command: SentCommand } & Running);
  last?: DrillView;
  lastPassed?: DrillView;
}

export const startedDrill = (
  name: string,
  before: Drill | undefined,
  policy: string,
  backup: { name: string; volumes: string[] },
  verify: Running['verify'],
  now: Instant,
): Drill => ({
  ...(before ? revised(before, now) : newRecord('Drill', name, name, now)),
  policy,
  volumes: backup.volumes,
  stage: { state: 'choosingHost', backup: backup.name, verify, startedAt: now },
});

declare module '../../reconcile/records.js' {
  interface Records {
    Drill: Drill;
  }
}
