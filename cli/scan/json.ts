import { PRICES } from '../../functions/core/ebs/prices.js';
import { caveatsOf, failuresOf, type RegionScan, type Report } from '../../functions/core/scan/report.js';
import { toIso } from '../../functions/core/util/time.js';
import { clean, toJson } from '../output.js';

function regionView(scan: RegionScan): object {
  if ('error' in scan) return scan;
  const { region, findings, deployment } = scan;
  const message = deployment.state === 'unreachable' ? deployment.message : undefined;
  return { region, volumes: findings.length, deployment: { name: deployment.name, state: deployment.state, message } };
}

/** Writes one JSON document in pieces, one volume to a line, so that no string has to hold the whole fleet. */
export function* toJsonReport(report: Report): Iterable<string> {
  const head = toJson({
    scannedAt: toIso(report.scannedAt),
    complete: failuresOf(report).length === 0,
    prices: { currency: 'USD', region: PRICES.region, asOf: PRICES.asOf },
    notes: caveatsOf(report),
    regions: report.regions.map(regionView),
    totals: report.totals.all,
    verdicts: report.totals.verdicts,
    owners: report.totals.owners,
  });
  yield `${head.slice(0, -'\n}'.length)},\n  "items": [`;
  for (const [index, finding] of report.findings.entries()) {
    yield `${index === 0 ? '' : ','}\n    ${clean(JSON.stringify(finding))}`;
  }
  yield '\n  ]\n}\n';
}
