import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { hostTag } from '../../functions/core/ebs/tags.js';
import { packagePath } from '../../package-root.js';
import { findAwsCli, findPythonWith, run } from './tools.js';

const ebsctl = packagePath('dist', 'cli', 'ebsctl.js');
const env = { ...process.env, AWS_PAGER: '' };

const sandbox = spawn(process.execPath, [ebsctl, 'sandbox'], { stdio: ['ignore', 'pipe', 'ignore'] });
afterAll(() => void sandbox.kill());
beforeAll(async () => {
  const [printed] = await once(sandbox.stdout, 'data');
  for (const [, name, value] of String(printed).matchAll(/^export (\w+)='?(.*?)'?$/gm)) env[name] = value;
});

const awsCli = findAwsCli();
const aws = async (line) => JSON.parse(await run(awsCli, [...line.split(' '), '--output', 'json'], { env }));

it('the AWS CLI launches an instance in the sandbox, and sees the volume attached to it', async () => {
  const tags = `ResourceType=instance,Tags=[{Key=${hostTag('default')},Value=true}]`;
  const { Instances } = await aws(`ec2 run-instances --image-id ami-0123456789abcdef0 --tag-specifications ${tags}`);
  const { InstanceId } = Instances[0];

  const input = `{apiVersion: ebs-reconciler/v1, kind: Volume, metadata: {name: data}, spec: {size: 3Gi, attach: {instance: ${InstanceId}}}}`;
  await run(process.execPath, [ebsctl, 'apply', '-f', '-', '--wait'], { env, input });

  const { Volumes } = await aws(`ec2 describe-volumes --filters Name=tag:ebs-reconciler:name,Values=data`);
  expect(Volumes).toMatchObject([{ Size: 3, State: 'in-use', Attachments: [{ InstanceId, State: 'attached' }] }]);
  const { Reservations } = await aws(`ec2 describe-instances --instance-ids ${InstanceId}`);
  expect(Reservations[0].Instances[0].BlockDeviceMappings.map(({ Ebs }) => Ebs.VolumeId)).toContain(
    Volumes[0].VolumeId,
  );
});

it('the boto3 example of docs/api.md makes a volume in the sandbox, and deletes it', async () => {
  const [, example] = /^```python\n(.*?)^```/ms.exec(readFileSync(packagePath('docs', 'api.md'), 'utf8'));
  const printed = await run(findPythonWith('boto3'), ['-c', example], { env });
  expect(printed).toMatch(/^Ready vol-\w+$/m);

  const [volumeId] = /vol-\w+/.exec(printed);
  await run(process.execPath, [ebsctl, 'sandbox', 'advance', '30m'], { env });
  expect((await aws(`ec2 describe-volumes --filters Name=volume-id,Values=${volumeId}`)).Volumes).toEqual([]);
  expect((await aws(`ec2 describe-snapshots --filters Name=volume-id,Values=${volumeId}`)).Snapshots).toHaveLength(1);
});
