import { describe, expect, it } from 'vitest';
import { RateLimiter } from '../../functions/core/reconcile/rate-limiter.js';

/** Asks for all that it can get, each tenth of a second. */
function callsMade(pacer, fromSecond, seconds, bulk = false) {
  let calls = 0;
  for (let now = fromSecond * 1000; now < (fromSecond + seconds) * 1000; now += 100) {
    while (!pacer.take(['AttachVolume'], now, bulk)) calls++;
  }
  return calls;
}

function drained(settings) {
  const pacer = new RateLimiter({ bucketShare: 1, buckets: {}, ...settings });
  callsMade(pacer, 0, 1);
  return pacer;
}

describe('pacing', () => {
  it('keeps to our share of a bucket, raised or not', () => {
    const buckets = { AttachVolume: { size: 200, refillPerSecond: 20 } };
    expect(callsMade(drained({ bucketShare: 0.8 }), 1, 100) / 100).toBeCloseTo(4, 1);
    expect(callsMade(drained({ bucketShare: 0.5, buckets }), 1, 100) / 100).toBeCloseTo(10, 1);
  });

  it('slows down once for a burst of refusals, and recovers', () => {
    const pacer = drained();
    for (let refusal = 0; refusal < 10; refusal++) pacer.throttled('AttachVolume', 1000);

    expect(callsMade(pacer, 1, 10) / 10).toBeCloseTo(3.5, 0);
    callsMade(pacer, 11, 89);
    expect(callsMade(pacer, 100, 100) / 100).toBeCloseTo(5, 1);
  });

  it('leaves tokens for a record that came alone', () => {
    const pacer = new RateLimiter({ bucketShare: 1, buckets: {} });
    callsMade(pacer, 0, 10, true);
    expect(pacer.take(['AttachVolume'], 9900)).toBeUndefined();
  });

  it('serves bulk work even from the smallest share', () => {
    expect(callsMade(drained({ bucketShare: 0.01 }), 1, 100, true)).toBeGreaterThanOrEqual(4);
  });
});
