import { AwsError, invalidCombination, invalidValue } from '../errors.js';
import type { Performance, VolumeType } from '../records.js';
import type { World } from '../world.js';

// We deliberately do not share the product's table of limits, so that a mistake there shows up as a refusal here.
const LIMITS: Record<VolumeType, { minGiB: number; maxGiB: number; iops?: { max: number; perGiB: number } }> = {
  gp2: { minGiB: 1, maxGiB: 16_384 },
  gp3: { minGiB: 1, maxGiB: 65_536, iops: { max: 80_000, perGiB: 500 } },
  io1: { minGiB: 4, maxGiB: 16_384, iops: { max: 64_000, perGiB: 50 } },
  io2: { minGiB: 4, maxGiB: 65_536, iops: { max: 256_000, perGiB: 1000 } },
  // AWS publishes no ratio of IOPS to size for the adaptive types, so these are those of gp3 and io2.
  gp3a: { minGiB: 1, maxGiB: 65_536, iops: { max: 80_000, perGiB: 500 } },
  io2a: { minGiB: 4, maxGiB: 65_536, iops: { max: 256_000, perGiB: 1000 } },
  st1: { minGiB: 125, maxGiB: 16_384 },
  sc1: { minGiB: 125, maxGiB: 16_384 },
  standard: { minGiB: 1, maxGiB: 1024 },
};

const MIN_IOPS = 100;
const MIN_GP3A_IOPS = 1000;
export const BASELINE_IOPS = 3000;
export const BASELINE_THROUGHPUT = 125;
const MAX_THROUGHPUT = 2000;

export const isProvisionedIops = (type: VolumeType): boolean => ['io1', 'io2', 'io2a'].includes(type);
const takesThroughput = (type: VolumeType): boolean => ['gp3', 'gp3a'].includes(type);
export const isHardDisk = (type: VolumeType): boolean => type === 'st1' || type === 'sc1';
export const gp2Iops = (sizeGiB: number): number => Math.min(16_000, Math.max(MIN_IOPS, 3 * sizeGiB));
export const gp2Throughput = (sizeGiB: number): number => (sizeGiB <= 170 ? 128 : 250);

export function parseType(type: string): VolumeType {
  if (!Object.hasOwn(LIMITS, type)) throw new AwsError('UnknownVolumeType', `Unsupported volume type '${type}'.`);
  return type as VolumeType;
}

/** Treats a request as EC2 does: fills in defaults and raises gp3 values that are too low, or throws EC2's error. */
export function settlePerformance({ type, sizeGiB, iops, throughput }: Performance): Performance {
  const limits = LIMITS[type];
  if (!Number.isInteger(sizeGiB) || sizeGiB < limits.minGiB) {
    throw invalidValue(`Volume of ${sizeGiB}GiB is too small; minimum is ${limits.minGiB}GiB.`);
  }
  if (sizeGiB > limits.maxGiB)
    throw invalidValue(`Volume of ${sizeGiB}GiB is too large; maximum is ${limits.maxGiB}GiB.`);
  if (throughput !== undefined && !takesThroughput(type)) {
    throw invalidCombination(`The parameter throughput is not supported for ${type} volumes.`);
  }
  if (!limits.iops) {
    if (iops !== undefined) throw invalidCombination(`The parameter iops is not supported for ${type} volumes.`);
    return { type, sizeGiB, iops: type === 'gp2' ? gp2Iops(sizeGiB) : undefined, throughput: undefined };
  }

  const asked = iops ?? (takesThroughput(type) ? BASELINE_IOPS : undefined);
  if (asked === undefined) throw invalidCombination(`The parameter iops must be specified for ${type} volumes.`);
  if (asked < MIN_IOPS) throw invalidValue(`Volume iops of ${asked} is too low; minimum is ${MIN_IOPS}.`);
  if (asked > limits.iops.max)
    throw invalidValue(`Volume iops of ${asked} is too high; maximum is ${limits.iops.max}.`);
  if (asked > sizeGiB * limits.iops.perGiB && !(takesThroughput(type) && asked === BASELINE_IOPS)) {
    throw invalidValue(
      `Iops to volume size ratio of ${asked / sizeGiB} is too high; maximum is ${limits.iops.perGiB}.`,
    );
  }
  if (!takesThroughput(type)) return { type, sizeGiB, iops: asked, throughput: undefined };

  const raised = Math.max(asked, type === 'gp3' ? BASELINE_IOPS : MIN_GP3A_IOPS);
  return { type, sizeGiB, iops: raised, throughput: settleThroughput(throughput ?? BASELINE_THROUGHPUT, raised) };
}

function settleThroughput(throughput: number, iops: number): number {
  if (throughput < 0 || throughput > MAX_THROUGHPUT) {
    throw invalidValue(`Volume throughput of ${throughput} is out of range; maximum is ${MAX_THROUGHPUT}.`);
  }
  if (throughput > iops / 4) {
    throw invalidValue(`Throughput (MiBps) to iops ratio of ${throughput / iops} is too high; maximum is 0.25.`);
  }
  return Math.max(throughput, BASELINE_THROUGHPUT);
}

export const isOverQuota = (world: World, type: VolumeType, moreGiB: number): boolean =>
  moreGiB > 0 && (world.provisionedGiB.get(type) ?? 0) + moreGiB > world.config.quotaGiB[type];

export function checkQuota(world: World, type: VolumeType, moreGiB: number, code = 'VolumeLimitExceeded'): void {
  const quotaGiB = world.config.quotaGiB[type];
  if (isOverQuota(world, type, moreGiB)) {
    throw new AwsError(code, `You have exceeded your maximum ${type} storage limit of ${quotaGiB} GiB in this region.`);
  }
}

export function countStorage(world: World, { type, sizeGiB }: Performance, sign: 1 | -1): void {
  world.provisionedGiB.set(type, (world.provisionedGiB.get(type) ?? 0) + sign * sizeGiB);
}
