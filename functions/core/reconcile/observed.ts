import type { VolumeSelector } from '../api/spec.js';
import type { SeenCommand, SeenInstance, SeenModification, SeenSnapshot, SeenVolume } from '../ebs/seen.js';
import type { Tags } from '../ebs/types.js';
import type { Instant } from '../util/time.js';
import type { Link } from './links.js';
import type { RecordKey, RecordKind, Records } from './records.js';
import type { Settings } from './settings.js';

/**
 * What a planner can see: one unchanging view of AWS and the table, read no earlier than the `now` that it is given.
 *
 * The view fills in on demand. Asking for something that is not loaded throws; the engine then loads it, in one call
 * for all the records of the pass, and runs the planner again. So a planner never catches, and asks for many things
 * with one plural call. A read that failed throws too, which is why an error can never look like an absence (R5).
 */
export interface Observed {
  settings: Settings;
  /** What was asked for before this time came from a restored or adopted table (R15). */
  tableChangedAt: Instant;
  /** The table was restored or adopted, and nobody has resumed the deployment since. */
  isTableUnconfirmed: boolean;

  /**
   * Answers several questions that do not depend on each other. What they need is loaded at the same time, where asking
   * them in turn would load it one read after another.
   */
  together<Answers extends unknown[]>(...questions: { [Index in keyof Answers]: () => Answers[Index] }): Answers;

  volume(id: string): SeenVolume | undefined;
  volumes(ids: string[]): (SeenVolume | undefined)[];
  /** Among those with this deployment's tag. */
  volumesNamed(name: string): SeenVolume[];
  volumesWithUid(uid: string): SeenVolume[];
  /** At least those that the selector matches. */
  volumesFor(selector: VolumeSelector): SeenVolume[];
  modification(volumeId: string): SeenModification | undefined;
  snapshot(id: string): SeenSnapshot | undefined;
  snapshotsOf(volumeId: string): SeenSnapshot[];
  instance(id: string): SeenInstance | undefined;
  instances(ids: string[]): (SeenInstance | undefined)[];
  instancesTagged(tags: Tags): SeenInstance[];
  lifecycleStates(instanceIds: string[]): (string | undefined)[];
  zones(): string[];
  command(id: string, instanceId: string): SeenCommand;

  record<Kind extends RecordKind>(kind: Kind, name: string): Records[Kind] | undefined;
  records<Kind extends RecordKind>(kind: Kind, names: string[]): (Records[Kind] | undefined)[];
  /** Every readable record of a kind that has few. */
  allRecords<Kind extends RecordKind>(kind: Kind): Records[Kind][];
  /** The record or disposal that holds each volume. */
  owner(volumeId: string): RecordKey | undefined;
  owners(volumeIds: string[]): (RecordKey | undefined)[];
  /** The first few hundred links under a prefix. */
  links(prefix: string): Link[];
}

/** The volumes that own these links, in their order. A link can outlive a row that was removed by hand. */
export function recordsOf(links: Link[], seen: Observed): (Records['Volume'] | undefined)[] {
  const names = links.map(({ owner }) => owner.name);
  return seen.records('Volume', names);
}
