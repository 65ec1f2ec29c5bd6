import type { VolumeSpec } from '../../../api/spec.js';
import { delivered, fitPerformance, GP3_BASELINE, type LimitProblem, limitProblems } from '../../../ebs/limits.js';
import type { Performance } from '../../../ebs/types.js';

/** The nearest to the spec that EC2 accepts. What the spec leaves out stays as it is, across a change of type too. */
export function wantedPerformance(spec: VolumeSpec, current: Performance, sizeGiB: number): Performance {
  const kept = delivered(current);
  return fitPerformance({
    type: spec.type ?? current.type,
    sizeGiB: Math.max(sizeGiB, current.sizeGiB),
    iops: spec.iops ?? kept.iops ?? GP3_BASELINE.iops,
    throughput: spec.throughput ?? kept.throughput ?? GP3_BASELINE.throughput,
  });
}

/** R22: why EC2 cannot give an existing volume the values that its spec states. */
export function unmetPerformance(spec: VolumeSpec, current: Performance, sizeGiB: number): LimitProblem[] {
  const wanted = wantedPerformance(spec, current, sizeGiB);
  return limitProblems({ ...wanted, iops: spec.iops ?? wanted.iops, throughput: spec.throughput }).filter(
    // A type that we do not know may have these values already, and then nothing has to be set.
    ({ field }) =>
      field === 'size' || wanted.type !== current.type || (spec[field] ?? current[field]) !== current[field],
  );
}

export interface Loss {
  field: 'iops' | 'throughput';
  had: number;
  gets: number;
}

/** The values that the spec leaves out, and that the volume nevertheless cannot keep. */
export function lostPerformance(spec: VolumeSpec, current: Performance, sizeGiB: number): Loss[] {
  const [before, after] = [delivered(current), delivered(wantedPerformance(spec, current, sizeGiB))];
  return (['iops', 'throughput'] as const).flatMap((field) => {
    const [had = 0, gets = had] = [before[field], after[field]];
    return spec[field] === undefined && gets < had ? [{ field, had, gets }] : [];
  });
}
