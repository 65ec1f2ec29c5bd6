import {
  DescribeRegionsCommand,
  type DescribeRegionsRequest,
  type DescribeRegionsResult,
  EC2Client,
} from '@aws-sdk/client-ec2';
import { type OnSkipped, volumePages } from '../../functions/aws/ec2.js';
import { classify } from '../../functions/aws/errors.js';
import { connect, SLOW_READ } from '../../functions/aws/sdk/connection.js';
import { connectEc2 } from '../../functions/aws/sdk/ec2.js';
import type { SeenVolume } from '../../functions/core/ebs/seen.js';
import { type AwsConfig, explainAwsError } from '../client/aws.js';
import { CliError } from '../errors.js';
import { filtersOf, type Selector, selects } from './selector.js';

// This folder reads the account for `ebsctl scan`, and writes the report in each output format. The verdicts come from
// `functions/core/scan/`. This file holds every call that the scan makes to EC2, all with the caller's credentials.

function explained(action: string, error: unknown): Error {
  const cause = error instanceof Error && error.name === 'ReadError' ? error.cause : error;
  const { kind, code, message } = classify(action, cause);
  const fix = kind === 'denied' ? `Ask for ec2:${action}, or pass --profile.` : 'Try again.';
  return explainAwsError(cause) ?? new CliError(`${action} failed (${code}: ${message}). ${fix}`, { cause });
}

export const currentRegion = (aws: AwsConfig): Promise<string> => new EC2Client({ ...aws }).config.region();

export async function enabledRegions(aws: AwsConfig): Promise<string[]> {
  const call = connect<{ DescribeRegions: [DescribeRegionsRequest, DescribeRegionsResult] }>(
    (config) => new EC2Client(config),
    aws,
    { DescribeRegions: [DescribeRegionsCommand, SLOW_READ] },
  );
  const { Regions = [] } = await call('DescribeRegions', {}).catch((error: unknown) => {
    throw explained('DescribeRegions', error);
  });
  return Regions.flatMap(({ RegionName }) => RegionName ?? []).sort();
}

/** Reads every page of DescribeVolumes. Throws if any page fails, so that a partial list never looks complete. */
export async function listVolumes(aws: AwsConfig, selector: Selector, onSkipped?: OnSkipped): Promise<SeenVolume[]> {
  const volumes: SeenVolume[] = [];
  try {
    for await (const page of volumePages(connectEc2(aws), filtersOf(selector), onSkipped)) {
      for (const volume of page) if (volume.state !== 'deleted' && selects(selector, volume)) volumes.push(volume);
    }
  } catch (error) {
    throw explained('DescribeVolumes', error);
  }
  return volumes;
}
