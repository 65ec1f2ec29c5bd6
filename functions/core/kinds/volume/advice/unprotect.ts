import type { Observed } from '../../../reconcile/observed.js';
import { memberOf, type Volume } from '../model/record.js';

/** How a person lifts `protected`, which a member of a set cannot do with a manifest of its own. */
export function unprotectRemedy(volume: Volume, seen: Observed): string {
  const { name } = volume;
  const member = memberOf(volume);
  const applying = 'apply it with "protected: false"';
  if (!member) return applying;
  const template = name.slice(member.set.length + 1, name.lastIndexOf('-'));
  const declared = seen.record('VolumeSet', member.set)?.spec.templates[template];
  // A template reaches no member that was scaled away, and only an edit lifts the protection that a volume came with.
  return member.isParked || !declared || declared.protected === false
    ? `run "ebsctl delete set/${member.set}", which keeps the set's volumes, and then ${applying}`
    : `write "protected: false" in the template ${template} of the set ${member.set}`;
}
