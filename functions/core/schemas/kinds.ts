import * as z from 'zod';
import { accept, refuse, show } from '../parsed.js';
import {
  API_VERSION,
  DEFAULTS,
  type Kind,
  type Manifest,
  type PoolSpec,
  type Specs,
  type SweepPolicySpec,
  VOLUME_TYPES,
  type VolumeDefaults,
  type VolumeSetSpec,
} from '../spec.js';
import { capacity, duration } from './amounts.js';
import { MAX_SET_NAME_LENGTH, MAX_TEMPLATE_NAME_LENGTH, name, nameProblem, nameUpTo, zones } from './names.js';
import { boolean, dictionary, integer, mapping, oneOf, orNone, type Shape, scalar, someOf } from './primitives.js';
import { labels, wantedTags } from './tags.js';
import { attachFields, volumeFields, volumeType } from './volume.js';

export const KINDS = ['Volume', 'Pool', 'VolumeSet', 'SweepPolicy'] as const satisfies Kind[];

const MAX_REPLICAS = 100;
const MAX_TEMPLATES = 10;
const MAX_SWEPT_PER_DAY = 10_000;

/** `fields`, less some that people will try here, each refused with its reason and not as a misspelling. */
function without<T, Key extends keyof T>(fields: Shape<T>, reasons: Record<Key, string>): z.ZodType<Omit<T, Key>> {
  const refused = Object.entries<string>(reasons).map(([key, reason]) => [
    key,
    z.never(`This field is not allowed here. ${reason}`).optional().meta({ doNotSuggest: true }),
  ]);
  return mapping<T>({ ...fields, ...Object.fromEntries(refused) });
}

const iopsPerGiB = integer(1, 1000, 50)
  .optional()
  .describe("In place of iops: this many for each GiB of a new volume, within its type's limits.");

const pool = mapping<PoolSpec>({
  capacity: capacity.optional().describe('The most that its volumes may add up to. Default: no limit.'),
  zones: zones.optional().describe("Where its new volumes go. Default: the region's zones."),
  defaults: orNone(
    without<VolumeDefaults, 'pool' | 'volumeId'>(
      { ...volumeFields, iopsPerGiB },
      {
        pool: 'A pool cannot be part of another.',
        volumeId: 'Set it on the one Volume that imports it.',
      },
    ),
  ).describe('Volume fields that a new member gets unless it sets them.'),
});

const template = without(volumeFields, {
  zone: "Use the set's zones.",
  attach: "Use the set's attach.",
  volumeId: 'Every replica needs a volume of its own.',
  ttl: "A set's volumes do not expire.",
});

const volumeSet = mapping<VolumeSetSpec>({
  replicas: integer(0, MAX_REPLICAS, 3).describe('How many hosts get volumes. Scaling down keeps the data.'),
  zones: zones.optional().describe('The zones to spread the replicas over.'),
  attach: without(attachFields, {
    instance: 'Each replica needs a host of its own: use autoScalingGroup or tags.',
    onHostGone: "A set's volumes wait for the next host.",
  })
    .optional()
    .describe('The hosts: autoScalingGroup or tags. Each gets at most one replica.'),
  templates: dictionary(template, {
    what: 'templates',
    min: 1,
    max: MAX_TEMPLATES,
    keyProblem: (key) => nameProblem(key, MAX_TEMPLATE_NAME_LENGTH),
  }).describe('The volumes of each replica, by name. Members are named SET-TEMPLATE-N.'),
});

const selector = mapping<SweepPolicySpec['selector']>({
  tags: wantedTags.optional().describe('Tags that the volume must have. A value of * matches any value.'),
  types: someOf(volumeType, VOLUME_TYPES.length).optional().describe('The volume must be of one of these types.'),
  zones: zones.optional().describe('The volume must be in one of these zones.'),
  unclaimed: boolean
    .pipe(z.literal(true, 'Only true selects anything. Write true, or remove the field.'))
    .optional()
    .describe("The volume must carry this deployment's tags and have no record."),
})
  .refine(
    (parts) => Object.keys(parts).length > 0,
    'An empty selector would match every volume. Give tags, types, zones or unclaimed.',
  )
  .meta({ minProperties: 1 });

const { sweep } = DEFAULTS;
const sweepPolicy = mapping<SweepPolicySpec>({
  selector: selector.describe('Which unattached volumes it covers. A volume must match every part.'),
  unattachedFor: duration
    .optional()
    .describe(`How long a volume must have been seen unattached. Default: ${sweep.unattachedFor}.`),
  grace: duration.optional().describe(`The time from the notice to the deletion. Default: ${sweep.grace}.`),
  action: oneOf(['Report', 'Destroy']).optional().describe(`What to do with a match. Default: ${sweep.action}.`),
  keepSnapshotFor: volumeFields.keepSnapshotFor,
  maxPerDay: integer(1, MAX_SWEPT_PER_DAY, sweep.maxPerDay)
    .optional()
    .describe(`The most volumes to destroy in a day. Default: ${sweep.maxPerDay}.`),
});

const apiVersion = scalar(API_VERSION, { const: API_VERSION }, (input) =>
  input === API_VERSION ? accept(API_VERSION) : refuse(`${show(input)} is not known. Write ${API_VERSION}.`),
);

const readBack = z.unknown().optional().meta({ description: 'Ignored: get prints it.', doNotSuggest: true });

function manifest<K extends Kind>(kind: K, spec: z.ZodType<Specs[K] | undefined>, about: string): z.ZodType<Manifest> {
  const metadata = z.strictObject({
    name: (kind === 'VolumeSet' ? nameUpTo(MAX_SET_NAME_LENGTH) : name).describe('Unique among records of its kind.'),
    labels: orNone(labels).describe('For selecting records with -l. They are not tags in EC2.'),
    uid: readBack,
    generation: readBack,
    createdAt: readBack,
  });
  return z
    .strictObject({ apiVersion, kind: oneOf([kind]), metadata, spec, status: readBack })
    .transform(({ metadata: { name, labels }, spec = {} }) => {
      return { apiVersion: API_VERSION, kind, metadata: { name, ...(labels && { labels }) }, spec } as Manifest;
    })
    .meta({ title: kind, description: about });
}

export const MANIFEST_SCHEMAS: Record<Kind, z.ZodType<Manifest>> = {
  Volume: manifest('Volume', mapping(volumeFields), 'One EBS volume.'),
  Pool: manifest('Pool', orNone(pool), 'Defaults, zones and a capacity for the volumes that name it.'),
  VolumeSet: manifest('VolumeSet', volumeSet, 'The same volumes for each of several hosts.'),
  SweepPolicy: manifest('SweepPolicy', sweepPolicy, 'Reports or destroys volumes that stay unattached.'),
};
