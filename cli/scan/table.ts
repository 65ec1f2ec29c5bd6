import type { Finding, Verdict } from '../../functions/core/scan/finding.js';
import {
  formatTotalUsd,
  formatUsd,
  formatWhole,
  type Report,
  seenUnattached,
  volumeCount,
} from '../../functions/core/scan/report.js';
import type { Total } from '../../functions/core/scan/totals.js';
import type { Instant } from '../../functions/core/util/time.js';
import { type Cell, type Channel, type Colour, clean } from '../output.js';
import { detailsOf } from './details.js';

/** One tag of 256 characters must not push every other row's columns off the screen. */
const MAX_TEXT_WIDTH = 48;

const COLOURS: Partial<Record<Verdict, Colour>> = {
  unclaimed: 'yellow',
  unattached: 'yellow',
  unknown: 'red',
  managed: 'green',
};

function short(text: string): string {
  const characters = [...clean(text)];
  if (characters.length <= MAX_TEXT_WIDTH) return characters.join('');
  // We cut from the middle, because the names of namespaces and claims tend to differ at the end.
  return `${characters.slice(0, MAX_TEXT_WIDTH / 2 - 1).join('')}…${characters.slice(-MAX_TEXT_WIDTH / 2).join('')}`;
}

const volumeRow = (finding: Finding, now: Instant): Cell[] => [
  finding.volumeId,
  finding.name && short(finding.name),
  { text: finding.verdict, colour: COLOURS[finding.verdict] },
  finding.zone,
  finding.type,
  `${finding.sizeGiB}Gi`,
  seenUnattached(finding, now),
  formatUsd(finding.monthlyUsd),
  short(finding.owner),
  detailsOf(finding),
];

const ownerRow = (total: { owner: string } & Total): Cell[] => [
  short(total.owner),
  formatWhole(total.volumes),
  formatWhole(total.sizeGiB),
  formatTotalUsd(total),
  formatWhole(total.idleVolumes),
  formatUsd(total.idleMonthlyUsd),
  formatWhole(total.backupVolumes),
  formatUsd(total.gp3SavingUsd),
];

/** The totals come last, where they stay on screen after thousands of rows. */
export function* toTable({ findings, totals, scannedAt }: Report, out: Channel): Iterable<string> {
  if (findings.length === 0) return;
  const { all, owners, verdicts } = totals;
  const lines = [
    ...out.layOut([
      ['VOLUME', 'NAME', 'VERDICT', 'ZONE', 'TYPE', 'SIZE', 'SEEN UNATTACHED', 'MONTHLY', 'OWNER', 'DETAILS'],
      ...findings.map((finding) => volumeRow(finding, scannedAt)),
    ]),
    '',
    ...out.layOut([
      ['OWNER', 'VOLUMES', 'GIB', 'MONTHLY', 'IDLE', 'IDLE MONTHLY', 'BACKUPS', 'GP3 SAVES'],
      ...owners.map(ownerRow),
    ]),
    '',
    `${volumeCount(all.volumes)}, ${formatWhole(all.sizeGiB)} GiB, ${formatTotalUsd(all)} a month: ` +
      `${verdicts.map(({ verdict, volumes }) => `${formatWhole(volumes)} ${verdict}`).join(', ')}.`,
  ];
  if (all.idleVolumes > 0) {
    lines.push(
      `Idle: ${volumeCount(all.idleVolumes)}, ${formatUsd(all.idleMonthlyUsd)} a month. ` +
        'Keep one with "ebsctl import ID --name NAME", or delete it with "ebsctl destroy ID".',
    );
  }
  if (all.gp3Volumes > 0) {
    lines.push(
      `gp2 to gp3 at equal performance would save ${formatUsd(all.gp3SavingUsd)} a month on ${volumeCount(all.gp3Volumes)}. ` +
        'Start with "ebsctl scan --type gp2 -o manifests".',
    );
  }
  for (const line of lines) yield `${line}\n`;
}
