import { PRICES } from '../ebs/prices.js';
import { DAY, HOUR, type Instant, MINUTE } from '../util/time.js';
import { byAttention, type DeploymentAnswer, type Finding, isIdle } from './finding.js';
import { type Total, type Totals, totalsOf } from './totals.js';

/** We list a region completely or not at all. A partial listing would understate its cost and hide name conflicts. */
export type RegionScan = { region: string } & (
  | { findings: Finding[]; deployment: DeploymentAnswer }
  | { error: string }
);

export interface Report {
  scannedAt: Instant;
  regions: RegionScan[];
  findings: Finding[];
  totals: Totals;
}

export function reportOf(regions: RegionScan[], scannedAt: Instant): Report {
  const findings = regions.flatMap((scan) => ('findings' in scan ? scan.findings : [])).sort(byAttention);
  return { scannedAt, regions, findings, totals: totalsOf(findings) };
}

const WHOLE = new Intl.NumberFormat('en-US');
const CENTS = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' });
export const formatWhole = (count: number): string => WHOLE.format(count);
export const formatUsd = (usd: number | null): string => (usd === null ? 'unknown' : CENTS.format(usd));
/** The cost of several volumes, which is only a lower bound if one of them has no price. */
export const formatTotalUsd = ({ monthlyUsd, unpricedVolumes }: Total): string =>
  `${unpricedVolumes > 0 ? 'at least ' : ''}${formatUsd(monthlyUsd)}`;
export const volumeCount = (count: number): string => `${formatWhole(count)} volume${count === 1 ? '' : 's'}`;

const PRICE_BASIS = `Costs are per month at ${PRICES.region} list prices of ${PRICES.asOf}, in every region, with no discounts or snapshots.`;

/** How long we have seen the volume unattached. We round down, so that the time is never overstated. */
export function seenUnattached({ attached, unattachedSince }: Finding, now: Instant): string {
  if (attached) return '-';
  if (unattachedSince === undefined) return 'unknown';
  const ms = Math.max(0, now - Date.parse(unattachedSince));
  if (ms >= DAY) return `${Math.floor(ms / DAY)}d`;
  return ms >= HOUR ? `${Math.floor(ms / HOUR)}h` : `${Math.floor(ms / MINUTE)}m`;
}

/** Lists what the scan could not find out. Any entry means that the scan is incomplete. */
export function failuresOf({ regions }: Report): string[] {
  return regions.flatMap((scan) => {
    if ('error' in scan) return `${scan.region} was not scanned: ${scan.error}`;
    const unknown = scan.findings.filter(({ verdict }) => verdict === 'unknown').length;
    if (unknown === 0 || scan.deployment.state !== 'unreachable') return [];
    return `${scan.region}: deployment ${scan.deployment.name} could not be asked, so the verdict on ${volumeCount(unknown)} with its tags is unknown: ${scan.deployment.message}`;
  });
}

/** What a reader must know so as not to misread the figures. */
export function caveatsOf({ regions, findings }: Report): string[] {
  const caveats = [PRICE_BASIS];

  const unpriced = findings.filter(({ monthlyUsd }) => monthlyUsd === null);
  if (unpriced.length > 0) {
    const types = [...new Set(unpriced.map(({ type }) => type))].sort().join(', ');
    caveats.push(
      `The cost of ${volumeCount(unpriced.length)} is unknown and is left out of every total: this version has no price for ${types}.`,
    );
  }

  const unseen = findings.filter((finding) => isIdle(finding) && finding.unattachedSince === undefined);
  if (unseen.length > 0) {
    caveats.push(
      `Time unattached is unknown for ${volumeCount(unseen.length)}: EC2 does not record a detach, and age is no guide. ` +
        'To start the clock, deploy ebs-reconciler and apply a SweepPolicy that selects them; by default it only reports.',
    );
    const regionsOfUnseen = new Set(unseen.map(({ region }) => region));
    for (const scan of regions) {
      if ('error' in scan || scan.deployment.state !== 'unreachable' || !regionsOfUnseen.has(scan.region)) continue;
      const { name, message } = scan.deployment;
      caveats.push(
        `${scan.region}: deployment ${name}, if there is one, could not be asked how long volumes have been unattached: ${message}`,
      );
    }
  }

  const others = findings.filter(({ verdict }) => verdict === 'other-deployment').length;
  if (others > 0) {
    caveats.push(
      `Another deployment's tags are on ${volumeCount(others)}. Only that deployment knows which of them it manages: scan again with --deployment NAME.`,
    );
  }
  return caveats;
}
