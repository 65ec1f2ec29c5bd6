import { type ManifestRules, manifestSchema } from '../../api/schemas/manifest.js';
import { mapping } from '../../api/schemas/primitives.js';
import { judgeVolume, targetsOf } from '../../api/schemas/volume-checks.js';
import { volumeFields } from '../../api/schemas/volume-fields.js';

export const VOLUME_MANIFEST: ManifestRules<'Volume'> = {
  schema: manifestSchema('Volume', mapping(volumeFields), 'One EBS volume.'),
  // A volume that has a pool and no `attach` may still have a host, because the pool's defaults can name one.
  judge: (spec) => judgeVolume(spec, targetsOf(spec.attach).length > 0 || (!spec.attach && spec.pool !== undefined)),
};
