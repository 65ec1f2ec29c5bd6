// Runs the same lifecycles with OpenTofu and with ebsctl, in real time, one after the other against one sandbox.
import { existsSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { hostTag } from '../../functions/core/ebs/tags.js';
import { MINUTE, SECOND } from '../../functions/core/util/time.js';
import { packagePath } from '../../package-root.js';
import { type Sandbox, startSandbox } from '../../sandbox/index.js';
import { run } from '../support/child.js';
import { type Figure, figure } from '../support/figures.js';
import { VOLUMES_A_HOST, volumeManifest } from '../support/fleet.js';
import { sumOf } from '../support/table-units.js';

const ZONE = 'us-east-1a';

/** conda-forge installs providers in `plugins`, next to `bin`. The benchmark never downloads a provider. */
export function findOpenTofu(): { tofu: string; plugins: string } | undefined {
  const onPath = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'tofu'));
  const tofu = process.env.TOFU ?? onPath.find((path) => existsSync(path));
  const plugins = process.env.TOFU_PLUGIN_DIR ?? (tofu && join(dirname(tofu), '..', 'plugins'));
  return tofu && plugins && existsSync(plugins) ? { tofu, plugins } : undefined;
}

const configuration = (url: string, hosts: string[], count: number): string => `
terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}
provider "aws" {
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
  endpoints { ec2 = "${url}" }
}
resource "aws_ebs_volume" "data" {
  count             = ${count}
  availability_zone = "${ZONE}"
  type              = "gp3"
  size              = 10
  encrypted         = true
}
resource "aws_volume_attachment" "data" {
  count       = ${count}
  volume_id   = aws_ebs_volume.data[count.index].id
  instance_id = ${JSON.stringify(hosts)}[floor(count.index / ${VOLUMES_A_HOST})]
  device_name = "/dev/sd\${substr("fghijklmnop", count.index % ${VOLUMES_A_HOST}, 1)}"
}
`;

async function measure(sandbox: Sandbox, count: number, up: () => Promise<unknown>, down: () => Promise<unknown>) {
  const { counts, ec2 } = sandbox.cloud;
  const calls = (pattern: RegExp) =>
    sumOf(Object.entries(counts.calls), ([action, n]) => (pattern.test(action) ? n : 0));
  // Waiting a minute refills EC2's token buckets, so each tool starts with full buckets.
  await sandbox.advance(MINUTE);
  const [startedAt, describes, all] = [performance.now(), calls(/^Describe/), calls(/./)];
  await up();
  const attached = ec2.volumes().filter(({ attachments }) => attachments[0]?.state === 'attached').length;
  await down();
  if (attached !== count || ec2.volumes().length > 0) {
    throw new Error(`Of ${count} volumes, ${attached} were attached and ${ec2.volumes().length} were left.`);
  }
  const described = calls(/^Describe/) - describes;
  const seconds = (performance.now() - startedAt) / SECOND;
  return { seconds, describes: described / count, mutating: (calls(/./) - all - described) / count };
}

export async function openTofu(count: number): Promise<Figure[]> {
  const tools = findOpenTofu();
  if (!tools) throw new Error('Put tofu on PATH or in TOFU, and its AWS provider in the folder TOFU_PLUGIN_DIR.');
  const [sandbox, cwd] = await Promise.all([startSandbox({ seed: 1 }), mkdtemp(join(tmpdir(), 'bench-'))]);
  try {
    const hosts = Array.from({ length: Math.ceil(count / VOLUMES_A_HOST) }, () =>
      sandbox.cloud.ec2.launch({ zone: ZONE, tags: { [hostTag('default')]: 'true' } }),
    );
    const manifests = Array.from({ length: count }, (_, index) => {
      const attach = { instance: hosts[Math.floor(index / VOLUMES_A_HOST)] };
      return JSON.stringify(volumeManifest(`data-${index}`, { size: '10Gi', keepSnapshotFor: '0', attach }));
    });
    await writeFile(join(cwd, 'volumes.yaml'), manifests.join('\n---\n'));
    await writeFile(join(cwd, 'main.tf'), configuration(sandbox.url, hosts, count));

    const options = { cwd, env: { ...sandbox.env, HOME: cwd, PATH: process.env.PATH, CHECKPOINT_DISABLE: '1' } };
    const tofu = (verb: string, flag: string) => () => run(tools.tofu, [verb, flag, '-no-color'], options);
    const ebsctl =
      (...args: string[]) =>
      () =>
        run(
          process.execPath,
          [packagePath('dist', 'cli', 'ebsctl.js'), ...args, '-f', 'volumes.yaml', '--wait'],
          options,
        );
    await tofu('init', `-plugin-dir=${tools.plugins}`)();
    const ours = await measure(sandbox, count, ebsctl('apply'), ebsctl('delete', '--yes'));
    // Our audit keeps running meanwhile, and its Describe calls must not be counted as OpenTofu's.
    let auditDescribes = 0;
    sandbox.intercept(({ caller, service, action }) => {
      if (caller && service === 'ec2' && action.startsWith('Describe')) auditDescribes++;
      return undefined;
    });
    const theirs = await measure(sandbox, count, tofu('apply', '-auto-approve'), tofu('destroy', '-auto-approve'));
    const theirDescribes = theirs.describes - auditDescribes / count;
    return [
      figure(`OpenTofu, ${count} lifecycles, seconds`, theirs.seconds),
      figure('  mutating calls a lifecycle', theirs.mutating),
      figure('  describes a lifecycle', theirDescribes),
      figure('ebsctl, seconds', ours.seconds),
      figure('  mutating calls a lifecycle', ours.mutating),
      figure('  describes a lifecycle', ours.describes),
      figure("Our part of OpenTofu's time", ours.seconds / theirs.seconds, 0.2),
      figure("Our part of OpenTofu's describes", ours.describes / theirDescribes, 0.1),
    ];
  } finally {
    await Promise.all([sandbox.close(), rm(cwd, { recursive: true })]);
  }
}
