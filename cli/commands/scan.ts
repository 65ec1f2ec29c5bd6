import pMap from 'p-map';
import type { SeenVolume } from '../../functions/core/ebs/seen.js';
import { TAG } from '../../functions/core/ebs/tags.js';
import { assess, isDestroyCandidate, isIdle } from '../../functions/core/scan/finding.js';
import { planImports } from '../../functions/core/scan/imports.js';
import {
  caveatsOf,
  failuresOf,
  formatUsd,
  type RegionScan,
  type Report,
  reportOf,
  volumeCount,
} from '../../functions/core/scan/report.js';
import { totalOf } from '../../functions/core/scan/totals.js';
import { Client } from '../client.js';
import type { Context } from '../context.js';
import { messageOf, UsageError } from '../errors.js';
import type { Channel } from '../output.js';
import { currentRegion, enabledRegions, listVolumes } from '../scan/account.js';
import { toCsv } from '../scan/csv.js';
import { askDeployment } from '../scan/deployment.js';
import { toHtml } from '../scan/html.js';
import { toJsonReport } from '../scan/json.js';
import { toManifests } from '../scan/manifests.js';
import { parseSelector, type Selector } from '../scan/selector.js';
import { toTable } from '../scan/table.js';

interface Options {
  tag?: string[];
  type?: string;
  allRegions?: boolean;
  output: 'table' | 'json' | 'csv' | 'html' | 'ids' | 'manifests';
}

const PARALLEL_REGIONS = 4;
const CHARACTERS_A_WRITE = 64 * 1024;

const REPORTS = { table: toTable, json: toJsonReport, csv: toCsv, html: toHtml };

export async function run(options: Options, context: Context): Promise<number> {
  const { output, allRegions } = options;
  const selector = parseSelector(options);
  if (allRegions && (output === 'ids' || output === 'manifests')) {
    throw new UsageError(
      `-o ${output} is input for another command, which works in one region. Pass --region instead of --all-regions, or use -o csv.`,
    );
  }
  if (output === 'manifests') return printManifests(selector, context);

  const report = await scan(selector, allRegions, context);
  if (output === 'ids') printIds(report, context);
  else {
    print(context.out, REPORTS[output](report, context.out));
    if (report.findings.length === 0) context.err.line('No volumes found.');
    // The JSON and HTML reports already include the caveats.
    else if (output === 'table' || output === 'csv') for (const caveat of caveatsOf(report)) context.err.line(caveat);
  }
  return conclude(report, context);
}

async function consult(region: string, volumes: SeenVolume[], context: Context, wantsEveryRecord = false) {
  const client = new Client({ ...context.aws, region, deployment: context.deployment });
  try {
    return { deployment: await askDeployment(client, volumes, wantsEveryRecord), now: client.now() };
  } finally {
    client.close();
  }
}

async function scan(selector: Selector, allRegions: boolean | undefined, context: Context): Promise<Report> {
  // A deployment records by its own clock when it first saw a volume unattached, so we measure ages by that clock too.
  let deploymentTime: number | undefined;
  const scanRegion = async (region: string): Promise<RegionScan> => {
    const volumes = await listVolumes({ ...context.aws, region }, selector, ({ error }) =>
      context.err.line(`Warning: a volume in ${region} is left out. ${error.failure.message}`, 'yellow'),
    );
    const { deployment, now } = await consult(region, volumes, context);
    if (deployment.state === 'answered') deploymentTime = now;
    return { region, deployment, findings: volumes.map((volume) => assess(volume, region, deployment)) };
  };
  const tryRegion = (region: string) => scanRegion(region).catch((error) => ({ region, error: messageOf(error) }));

  const regions = allRegions
    ? await pMap(await enabledRegions(context.aws), tryRegion, { concurrency: PARALLEL_REGIONS })
    : [await scanRegion(await currentRegion(context.aws))];
  return reportOf(regions, deploymentTime ?? Date.now());
}

function printIds({ findings }: Report, { out, err }: Context): void {
  const listed = findings.filter(isDestroyCandidate);
  print(
    out,
    listed.map(({ volumeId }) => `${volumeId}\n`),
  );
  err.line(
    `Listed ${volumeCount(listed.length)} of ${findings.length} as idle, at ${formatUsd(totalOf(listed).monthlyUsd)} a month.`,
  );

  const note = (found: unknown[], text: string) =>
    found.length > 0 && err.line(`  ${volumeCount(found.length)} ${text}`);
  note(
    listed.filter(({ evidence }) => evidence.some(({ kind }) => kind === 'kubernetes')),
    'from Kubernetes: a PersistentVolume may still refer to a volume that is not attached.',
  );
  note(
    listed.filter(({ evidence }) => evidence.some(({ kind }) => kind === 'cloudformation')),
    'from CloudFormation: the stack may still exist, or have retained it on purpose.',
  );
  note(
    listed.filter(({ verdict }) => verdict === 'unclaimed'),
    'unclaimed: such a volume may have been retained on purpose, or have lost its record.',
  );
  note(
    findings.filter((finding) => isIdle(finding) && !isDestroyCandidate(finding)),
    'from a backup tool, idle but not listed.',
  );
}

async function printManifests(selector: Selector, context: Context): Promise<number> {
  const region = await currentRegion(context.aws);
  const aws = { ...context.aws, region };
  const volumes = await listVolumes(aws, selector);
  const isNarrowed = selector.tags.size > 0 || selector.types !== undefined;
  const tagged = isNarrowed
    ? await listVolumes(aws, { tags: new Map([[TAG.deployment, [context.deployment]]]) })
    : volumes.filter(({ tags }) => tags[TAG.deployment] === context.deployment);
  const { deployment, now } = await consult(region, tagged, context, true);
  const assessAll = (some: SeenVolume[]) => some.map((volume) => assess(volume, region, deployment));

  const findings = assessAll(volumes);
  const plan = planImports(findings, assessAll(tagged), deployment);
  print(context.out, toManifests(plan));
  const leftOut = plan.leftOut.length > 0 ? ` Left out ${volumeCount(plan.leftOut.length)}: the comments say why.` : '';
  context.err.line(`Wrote manifests for ${volumeCount(plan.imports.length)} of ${findings.length}.${leftOut}`);
  return conclude(reportOf([{ region, deployment, findings }], now), context);
}

function print(out: Channel, pieces: Iterable<string>): void {
  let pending = '';
  for (const piece of pieces) {
    pending += piece;
    if (pending.length < CHARACTERS_A_WRITE) continue;
    out.write(pending);
    pending = '';
  }
  out.write(pending);
}

function conclude(report: Report, { err }: Context): number {
  const failures = failuresOf(report);
  for (const failure of failures) err.line(failure, 'red');
  return failures.length > 0 ? 1 : 0;
}
