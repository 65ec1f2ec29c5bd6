import { effectiveSpec } from '../../api/effective-spec.js';
import { DEFAULTS, type Protection, type VolumeSpec } from '../../api/spec.js';
import { toMs } from '../../util/duration.js';
import { equal } from '../../util/equal.js';
import { isRetained } from '../deletion/protection.js';
import { type Adoption, memberOf, type Volume } from '../volume/model/record.js';

// R19: a set writes its members' specs, so a template would wipe out the protection of a volume that the set adopts.
// The member therefore keeps each setting that was stronger than the template's, until a person edits that setting in
// the template.

type Setting = keyof Protection;

const STRENGTH: Record<Setting, (protection: Protection) => number> = {
  protected: (protection) => Number(protection.protected === true),
  reclaimPolicy: ({ reclaimPolicy }) => Number(reclaimPolicy === 'Retain'),
  keepSnapshotFor: ({ keepSnapshotFor = DEFAULTS.keepSnapshotFor }) => toMs(keepSnapshotFor),
};
const SETTINGS = Object.keys(STRENGTH) as Setting[];

const only = (settings: Setting[], from: Protection): Protection =>
  Object.fromEntries(settings.map((setting) => [setting, from[setting]]));

/** The settings in which `a` protects the data better than `b`. */
export const strongerSettings = (a: Protection, b: Protection): Setting[] =>
  SETTINGS.filter((setting) => STRENGTH[setting](a) > STRENGTH[setting](b));

/** The protection in force, whether it comes from the spec, the pool or a default. */
export function protectionOf(volume: Volume): Protection {
  const { protected: isProtected, keepSnapshotFor = DEFAULTS.keepSnapshotFor } = effectiveSpec(volume);
  return { protected: isProtected, reclaimPolicy: isRetained(volume) ? 'Retain' : 'Delete', keepSnapshotFor };
}

function brought(volume: Volume, templated: VolumeSpec): Adoption['own'] {
  const had = protectionOf(volume);
  const stronger = strongerSettings(had, protectionOf({ ...volume, spec: templated }));
  return { ...only(stronger, had), fromSnapshot: volume.spec.fromSnapshot };
}

/**
 * Returns the settings that an adopted member still keeps. The member gives up a setting when a person edits the
 * template and states that setting explicitly. An edit that makes the template stronger does not count, because it is
 * not meant to weaken a member.
 */
function stillHeld({ own, template: before }: Adoption, template: Protection): Adoption['own'] {
  const raised = strongerSettings(template, before);
  const isGivenUp = (setting: Setting) =>
    template[setting] !== undefined && template[setting] !== before[setting] && !raised.includes(setting);
  const held = SETTINGS.filter((setting) => own[setting] !== undefined && !isGivenUp(setting));
  return { ...only(held, own), fromSnapshot: own.fromSnapshot };
}

/**
 * Returns the spec that an existing volume has as a member. `templated` is the spec that the set alone would give it.
 */
export function adopted(volume: Volume, templated: VolumeSpec): { spec: VolumeSpec; adoption?: Adoption } {
  const template = only(SETTINGS, templated);
  const { disk } = volume;
  const member = memberOf(volume);
  const held = member ? member.adoption && stillHeld(member.adoption, template) : brought(volume, templated);
  // Once the volume exists, the set does not change its `fromSnapshot` anyway, so we need not remember the value.
  const own = { ...held, fromSnapshot: disk ? undefined : held?.fromSnapshot };
  if (equal(own, {})) return { spec: templated };

  const outdone = strongerSettings(template, own);
  const kept = SETTINGS.filter((setting) => own[setting] !== undefined && !outdone.includes(setting));
  const spec = { ...templated, ...only(kept, own), fromSnapshot: own.fromSnapshot ?? templated.fromSnapshot };
  return { spec, adoption: { own, template } };
}

/**
 * Adds any stronger protection in the template to a member that the set no longer updates otherwise, such as a member
 * left over from a scale-down.
 */
export function withProtectionOf(template: Protection | undefined, volume: Volume): Volume {
  const raised = strongerSettings(template ?? {}, protectionOf(volume)).filter(
    (each) => template?.[each] !== undefined,
  );
  return template && raised.length > 0 ? { ...volume, spec: { ...volume.spec, ...only(raised, template) } } : volume;
}
