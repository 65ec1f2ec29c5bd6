import type { DeploymentStatus } from '../../core/api/operations.js';

export const AUDIT_KEY = { kind: 'System', name: 'audit' };

export interface AuditReport {
  summary: NonNullable<DeploymentStatus['lastAudit']>;
  /** Pools whose use differed from the sum of their charges, as `NAME REVISION SUM`. */
  miscounted: string[];
}
