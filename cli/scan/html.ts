import { createHash } from 'node:crypto';
import { PRICES } from '../../functions/core/ebs/prices.js';
import type { Finding } from '../../functions/core/scan/finding.js';
import {
  caveatsOf,
  failuresOf,
  formatTotalUsd,
  formatUsd,
  formatWhole,
  type Report,
  seenUnattached,
  volumeCount,
} from '../../functions/core/scan/report.js';
import { type Total, totalOf } from '../../functions/core/scan/totals.js';
import { type Instant, toIso } from '../../functions/core/util/time.js';
import { clean } from '../output.js';
import { detailsOf } from './details.js';
import { PAGE_SCRIPT } from './html-script.js';
import { PAGE_STYLE } from './html-style.js';

const MAX_BARS = 12;

type Cell = string | [text: string, sortBy: number | null];

const COLUMNS: { title: string; isNumber?: true; cell(finding: Finding, now: Instant): Cell }[] = [
  { title: 'Volume', cell: ({ volumeId }) => volumeId },
  { title: 'Name', cell: ({ name = '' }) => clean(name) },
  { title: 'Verdict', cell: ({ verdict }) => verdict },
  { title: 'Owner', cell: ({ owner }) => clean(owner) },
  { title: 'Zone', cell: ({ zone }) => zone },
  { title: 'Type', cell: ({ type }) => type },
  { title: 'GiB', isNumber: true, cell: ({ sizeGiB }) => [formatWhole(sizeGiB), sizeGiB] },
  {
    title: 'Seen unattached',
    isNumber: true,
    cell: (finding, now) => [
      seenUnattached(finding, now),
      finding.unattachedSince ? now - Date.parse(finding.unattachedSince) : null,
    ],
  },
  { title: 'A month', isNumber: true, cell: ({ monthlyUsd }) => [formatUsd(monthlyUsd), monthlyUsd] },
  { title: 'gp3 saves', isNumber: true, cell: ({ gp3SavingUsd: usd }) => [usd > 0 ? formatUsd(usd) : '', usd] },
  { title: 'Details', cell: (finding) => clean(detailsOf(finding)) },
];

const text = (raw: string): string => clean(raw).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

function figures({ totals: { all } }: Report): string {
  const figure = (style: string, title: string, usd: number, detail: string) =>
    `<div class="figure ${style}">${title}<b>${formatUsd(usd)}</b><small>a month, ${detail}</small></div>`;
  return `<div class="figures">
${figure('all', 'All volumes', all.monthlyUsd, `for ${volumeCount(all.volumes)} of ${formatWhole(all.sizeGiB)} GiB in all`)}
${figure('idle', 'Idle', all.idleMonthlyUsd, `for ${volumeCount(all.idleVolumes)} not attached or managed`)}
${figure('saving', 'gp2 to gp3 would save', all.gp3SavingUsd, `on ${volumeCount(all.gp3Volumes)} at equal performance`)}
</div>`;
}

function chart({ totals: { owners }, findings }: Report): string {
  const bars: ({ owner: string; isRest?: true } & Total)[] = owners.slice(0, MAX_BARS);
  if (owners.length > MAX_BARS) {
    bars.pop();
    const charted = new Set(bars.map(({ owner }) => owner));
    const rest = totalOf(findings.filter(({ owner }) => !charted.has(owner)));
    bars.push({ owner: `${formatWhole(owners.length - charted.size)} other owners`, isRest: true, ...rest });
  }
  const longestUsd = Math.max(...bars.map(({ monthlyUsd }) => monthlyUsd)) || 1;
  const part = (style: string, usd: number) =>
    `<span class="${style}" style="width:${((100 * usd) / longestUsd).toFixed(2)}%"></span>`;

  const lines = bars.map((bar) => {
    const content =
      `<bdi title="${text(bar.owner)}">${text(bar.owner)}</bdi>` +
      `<span class="track">${part('idle', bar.idleMonthlyUsd)}${part('rest', bar.monthlyUsd - bar.idleMonthlyUsd)}</span>` +
      `<b>${formatTotalUsd(bar)}</b><small>${formatWhole(bar.idleVolumes)} idle of ${volumeCount(bar.volumes)}</small>`;
    return bar.isRest
      ? `<div class="bar">${content}</div>`
      : `<button type="button" class="bar" aria-pressed="false">${content}</button>`;
  });
  return `<section id="chart"><div class="heading"><h2>Cost by owner</h2><small>Click an owner to list its volumes</small>
<span class="key idle">Idle</span><span class="key rest">The rest</span></div>
${lines.join('\n') || '<p>No volumes.</p>'}
</section>`;
}

function table({ totals }: Report): string {
  const options = totals.verdicts.map(
    ({ verdict, volumes }) => `<option value="${verdict}">${verdict} (${formatWhole(volumes)})</option>`,
  );
  const headers = COLUMNS.map(
    ({ title, isNumber }) =>
      `<th scope="col"${isNumber ? ' class="number"' : ''}><button type="button">${title}</button></th>`,
  );
  return `<section><div class="heading"><h2>Volumes</h2>
<input id="search" class="control" type="search" aria-label="Search" placeholder="Search ids, names and tags">
<select id="verdict" class="control" aria-label="Verdict"><option value="">Every verdict</option>${options.join('')}</select></div>
<noscript>The table needs JavaScript. For the same rows without it, use ebsctl scan -o csv.</noscript>
<div class="scroll"><table><thead><tr>${headers.join('')}</tr></thead><tbody id="body"></tbody></table></div>
<div class="pager"><p id="count" class="soft" role="status"></p>
<button id="previous" class="control" type="button">Previous</button><button id="next" class="control" type="button">Next</button></div>
</section>`;
}

/**
 * Writes one self-contained page. Its Content Security Policy lets only our own script run, in case we ever fail to
 * escape a value.
 */
export function* toHtml(report: Report): Iterable<string> {
  const paragraphs = (lines: string[]) => lines.map((line) => `<p>${text(line)}</p>`).join('\n');
  const scriptHash = createHash('sha256').update(PAGE_SCRIPT).digest('base64');
  const regions = report.regions.flatMap((scan) => ('error' in scan ? [] : scan.region)).join(', ');
  const failures = failuresOf(report);

  yield `<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${scriptHash}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>EBS volumes: ebsctl scan</title><style>${PAGE_STYLE}</style></head><body>
<header><h1>EBS volumes</h1><p class="soft">${text(regions)}, scanned ${toIso(report.scannedAt).slice(0, 16).replace('T', ' ')} UTC. Costs are at ${PRICES.region} list prices.</p></header>
${failures.length > 0 ? `<section role="alert"><b>This scan is incomplete.</b>${paragraphs(failures)}</section>` : ''}
${figures(report)}
${chart(report)}
${table(report)}
<footer class="soft">${paragraphs(caveatsOf(report))}</footer>
<script id="rows" type="application/json">[`;

  for (const [index, finding] of report.findings.entries()) {
    const cells = COLUMNS.map(({ cell }) => cell(finding, report.scannedAt));
    const tags = Object.entries(finding.tags).map(([key, value]) => clean(`${key}=${value}`));
    // Only `<` can end a script element or open a comment inside it, so that is the only character that we escape.
    yield `${index === 0 ? '' : ','}\n${JSON.stringify({ cells, tags: tags.join('\n') }).replaceAll('<', '\\u003c')}`;
  }
  yield `]</script>\n<script>${PAGE_SCRIPT}</script>\n</body></html>\n`;
}
