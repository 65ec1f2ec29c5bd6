import type { RecordKey } from './records.js';

/**
 * An index entry. Links are derived from their record and written in its transaction, so unlike a secondary index they
 * never lag. A claim is also a lock: its name holds only the volume's id, so only one record can have it.
 */
export interface Link {
  name: string;
  owner: RecordKey;
  /** Under `target/`: what else a service on that host must wait for. */
  mount?: { path: string; services: string[]; zone?: string };
  /** Under `waiting/`. */
  sizeGiB?: number;
  /** Under `sampled/`. */
  sample?: { volumeId: string; instanceId: string; device: string };
}

export const LINK = {
  claim: (volumeId: string) => `claim/${volumeId}`,
  /** A create with a key of the user's, which only an event can say was refused. */
  creating: (volumeId: string) => `creating/${volumeId}/`,
  host: (instanceId: string) => `host/${instanceId}/`,
  /** Records that any new instance might suit. */
  seeking: 'seeking/',
  target: (target: string) => `target/${target}/`,
  pool: (pool: string) => `pool/${pool}/`,
  waiting: (pool: string) => `waiting/${pool}/`,
  sampled: 'sampled/',
  trash: (name: string) => `trash/${name}/`,
  /** Records that still need a snapshot, which therefore must not expire (R18). */
  holds: 'hold/',
  hold: (snapshotId: string) => `hold/${snapshotId}/`,
};

export const isClaim = (linkName: string): boolean => linkName.startsWith(LINK.claim(''));

/** A link as a kind states it. The record's own key completes the name. */
export type LinkEntry = [prefix: string, data?: Pick<Link, 'mount' | 'sizeGiB' | 'sample'>];
