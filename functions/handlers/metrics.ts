import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';

export interface AuditCounts {
  stuck: number;
  lost: number;
  unclaimed: number;
}

/** A line in the embedded metric format. Each metric is billed by the month, so these are all that we publish. */
export function toMetricsLine(deployment: string, counts: AuditCounts): string {
  const metrics = new Metrics({ namespace: 'EbsReconciler' });
  // Powertools adds a `service` dimension, and an alarm sees only the metric whose dimensions are exactly its own.
  metrics.clearDefaultDimensions();
  metrics.addDimension('Deployment', deployment);
  metrics.addMetric('StuckRecords', MetricUnit.Count, counts.stuck);
  metrics.addMetric('LostVolumes', MetricUnit.Count, counts.lost);
  metrics.addMetric('UnclaimedVolumes', MetricUnit.Count, counts.unclaimed);
  return JSON.stringify(metrics.serializeMetrics());
}
