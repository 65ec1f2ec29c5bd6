import type { Decision } from '../../../reconcile/decision.js';
import type { Observed } from '../../../reconcile/observed.js';
import type { Instant } from '../../../util/time.js';
import type { Migration } from '../model/migration.js';
import type { Volume } from '../model/record.js';
import type { Migrating } from './replacement.js';

/** What each type of migration has to provide. */
export interface MigrationDefinition<Type extends Migration['type']> {
  /** Takes the migration through its stages, up to and including the switch. */
  plan(volume: Migrating<Type>, seen: Observed, now: Instant): Decision<Volume>;
  /**
   * R18: called when the original is gone. If a copy holds every write, this puts that copy into service. Otherwise
   * it returns undefined.
   */
  planWithoutOriginal(volume: Migrating<Type>, seen: Observed, now: Instant): Decision<Volume> | undefined;
  /** Undoes what a cancelled or failed migration has done on the host, before the replacement is discarded. */
  planUndo(volume: Migrating<Type>, seen: Observed, now: Instant): Decision<Volume>;
  /** Whether a discarded replacement could outlive every other copy of its data (R18). */
  mayBeLastCopy(migration: Migrating<Type>['migration'], seen: Observed): boolean;
}
