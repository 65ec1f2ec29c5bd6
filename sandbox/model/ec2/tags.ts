import type { CreateTagsRequest, DeleteTagsRequest, Tag, TagSpecification } from '@aws-sdk/client-ec2';
import { AwsError, invalidValue, required, stopIfDryRun } from '../errors.js';
import type { Tags } from '../records.js';
import type { World } from '../world.js';
import { find, INSTANCE, type Kind, SNAPSHOT, VOLUME } from './lookup.js';

const MAX_TAGS = 50;
const MAX_VALUE_LENGTH = 256;

const isReserved = (key: string): boolean => key.toLowerCase().startsWith('aws:');

export const toTagList = (tags: Tags): Tag[] => Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));

function checkKey(world: World, key: string): void {
  const maxLength = world.config.quirks.tagKeyLength;
  if (key === '') throw invalidValue('Tag keys cannot be empty.');
  if (isReserved(key)) throw invalidValue("Tag keys starting with 'aws:' are reserved for internal use");
  if (world.exceeds(key.length, 'tagKeyLength'))
    throw invalidValue(`Tag key exceeds the maximum length of ${maxLength} characters`);
}

function checkCount(tags: Tags): Tags {
  if (Object.keys(tags).filter((key) => !isReserved(key)).length > MAX_TAGS) {
    throw new AwsError('TagLimitExceeded', `The maximum number of tags for a resource is ${MAX_TAGS}.`);
  }
  return tags;
}

/** Sorts the tags, because EC2 does not keep the caller's order, and a repeated request may use a different order. */
function parseTags(world: World, list: Tag[]): Tags {
  const tags = new Map<string, string>();
  for (const { Key = '', Value = '' } of list) {
    checkKey(world, Key);
    if (tags.has(Key)) throw invalidValue(`Duplicate tag key '${Key}' specified.`);
    if (Value.length > MAX_VALUE_LENGTH) {
      throw invalidValue(`Tag value exceeds the maximum length of ${MAX_VALUE_LENGTH} characters`);
    }
    tags.set(Key, Value);
  }
  return checkCount(Object.fromEntries([...tags].sort(([a], [b]) => (a < b ? -1 : 1))));
}

export function tagsAtCreation(
  world: World,
  given: TagSpecification[] | undefined,
  type: string,
  allowed = [type],
): Tags {
  const specifications = given ?? [];
  const wrong = specifications.find(({ ResourceType = '' }) => !allowed.includes(ResourceType));
  if (wrong) throw invalidValue(`'${wrong.ResourceType}' is not a valid taggable resource type for this operation.`);
  const own = specifications.filter(({ ResourceType }) => ResourceType === type);
  return parseTags(
    world,
    own.flatMap(({ Tags = [] }) => Tags),
  );
}

interface Tagged {
  id: string;
  tags: Tags;
}

function kindOf(id: string): Kind<Tagged> {
  if (id.startsWith('vol-')) return VOLUME as unknown as Kind<Tagged>;
  if (id.startsWith('snap-')) return SNAPSHOT as unknown as Kind<Tagged>;
  if (id.startsWith('i-')) return INSTANCE as unknown as Kind<Tagged>;
  throw new AwsError('InvalidID', `The ID '${id}' is not valid`);
}

/** Changes all of the resources or none. */
function retag(world: World, input: DeleteTagsRequest, change: (tags: Tags) => Tags): object {
  const changes = required(input.Resources, 'resourceIdSet').map((id) => ({
    id,
    tags: checkCount(change(find(world, kindOf(id), id).tags)),
  }));
  stopIfDryRun(input);
  for (const { id, tags } of changes) kindOf(id).table(world).update(id, { tags });
  return {};
}

export function createTags(world: World, input: CreateTagsRequest): object {
  const added = parseTags(world, required(input.Tags, 'tagSet'));
  return retag(world, input, (tags) => ({ ...tags, ...added }));
}

/**
 * If no tags are named, this removes every tag that a user set. A tag named with a value is removed only on a match.
 */
export function deleteTags(world: World, input: DeleteTagsRequest): object {
  const named = input.Tags ?? [];
  for (const { Key = '' } of named) checkKey(world, Key);
  const goes = (key: string, value: string) =>
    named.length === 0 ? !isReserved(key) : named.some(({ Key, Value = value }) => Key === key && Value === value);
  return retag(world, input, (tags) => Object.fromEntries(Object.entries(tags).filter((tag) => !goes(...tag))));
}
