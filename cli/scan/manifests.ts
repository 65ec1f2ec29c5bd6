import { stringify } from 'yaml';
import type { ImportPlan } from '../../functions/core/scan/imports.js';
import { formatUsd } from '../../functions/core/scan/report.js';
import { clean } from '../output.js';

/** YAML forbids these two non-characters even in a comment. */
const comment = (text: string): string => `# ${clean(text).replace(/[\ufffe\uffff]/g, '\ufffd')}\n`;

export function* toManifests({ imports, leftOut }: ImportPlan): Iterable<string> {
  for (const { finding, why } of leftOut) yield comment(`Left out ${finding.volumeId}: ${why}.`);
  for (const [index, { finding, manifest }] of imports.entries()) {
    const { sizeGiB, zone, verdict, owner, gp3SavingUsd } = finding;
    const saving = gp3SavingUsd > 0 ? `; as gp3 it saves ${formatUsd(gp3SavingUsd)} a month` : '';
    if (index > 0) yield '---\n';
    yield comment(`${sizeGiB}Gi in ${zone}, ${verdict}, ${owner}${saving}`);
    // We quote as YAML 1.1 requires, so that a name such as `no` stays a string for other tools too.
    yield stringify(manifest, { compat: 'yaml-1.1' });
  }
}
