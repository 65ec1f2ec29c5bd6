import type { Tags } from './types.js';

/** EC2's limit for one resource. Keys that start with `aws:` do not count. */
export const MAX_TAGS = 50;

/** A new volume has our four tags (deployment, uid, name and attempt). The rest of the limit is for its own tags. */
export const ROOM_ON_NEW_VOLUME = MAX_TAGS - 4;

export const freeTagSlots = (tags: Tags): number =>
  MAX_TAGS - Object.keys(tags).filter((key) => !key.startsWith('aws:')).length;

export const hasRoomFor = (tags: Tags, key: string): boolean => Object.hasOwn(tags, key) || freeTagSlots(tags) > 0;

/**
 * Picks at most `room` of the tags: those in `first`, and then the others. The keys are sorted, so that every read
 * leads to the same choice.
 */
export function limitTags(tags: Tags, room: number, first: string[]): Tags {
  const keys = Object.keys(tags).sort();
  const ranked = [...keys.filter((key) => first.includes(key)), ...keys.filter((key) => !first.includes(key))];
  return Object.fromEntries(ranked.slice(0, room).map((key) => [key, tags[key] ?? '']));
}
