import { stringify } from 'csv-stringify/sync';
import type { Finding } from '../../functions/core/scan/finding.js';
import type { Evidence } from '../../functions/core/scan/owner.js';
import type { Report } from '../../functions/core/scan/report.js';
import { batches } from '../client/batches.js';
import { clean } from '../output.js';

const ROWS_AT_ONCE = 1000;

const evidence = <Kind extends Evidence['kind']>(finding: Finding, kind: Kind) =>
  finding.evidence.find((each): each is Extract<Evidence, { kind: Kind }> => each.kind === kind);

const COLUMNS: Record<string, (finding: Finding) => string | number | null | undefined> = {
  volumeId: ({ volumeId }) => volumeId,
  name: ({ name }) => name,
  verdict: ({ verdict }) => verdict,
  region: ({ region }) => region,
  zone: ({ zone }) => zone,
  state: ({ state }) => state,
  type: ({ type }) => type,
  sizeGiB: ({ sizeGiB }) => sizeGiB,
  iops: ({ iops }) => iops,
  throughput: ({ throughput }) => throughput,
  encrypted: ({ encrypted }) => String(encrypted),
  instanceIds: ({ instanceIds }) => instanceIds.join(' '),
  createdAt: ({ createdAt }) => createdAt,
  unattachedSince: ({ unattachedSince }) => unattachedSince,
  monthlyUsd: ({ monthlyUsd }) => monthlyUsd,
  gp3SavingUsd: ({ gp3SavingUsd }) => gp3SavingUsd,
  owner: ({ owner }) => owner,
  cluster: (finding) => (evidence(finding, 'kubernetes') ?? evidence(finding, 'ecs'))?.cluster,
  namespace: (finding) => evidence(finding, 'kubernetes')?.namespace,
  claim: (finding) => evidence(finding, 'kubernetes')?.claim,
  stack: (finding) => evidence(finding, 'cloudformation')?.stack,
  backup: (finding) => evidence(finding, 'backup')?.tool,
  note: ({ note }) => note,
  tags: ({ tags }) => JSON.stringify(tags),
};

/**
 * Finds where a spreadsheet could take text for a formula. Spreadsheets trim leading spaces, and in many locales they
 * start a new cell at a semicolon, even inside quotes.
 */
const FORMULA_START = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;

const asText = (value: string): string => clean(value).replace(FORMULA_START, "$1'");

export function* toCsv({ findings }: Report): Iterable<string> {
  yield stringify([Object.keys(COLUMNS)]);
  for (const batch of batches(findings, ROWS_AT_ONCE)) {
    const rows = batch.map((finding) => Object.values(COLUMNS).map((cell) => cell(finding)));
    yield stringify(rows, { cast: { string: asText } });
  }
}
