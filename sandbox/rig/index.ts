import type { Instant } from '../../functions/core/util/time.js';
import { Cloud, type CloudOptions } from '../model/cloud.js';
import { Deployment, type DeploymentOptions } from './deployment.js';
import { seededRandom } from './random.js';
import { VirtualClock } from './virtual-clock.js';

export type {
  Deployment,
  DeploymentOptions,
  ExternalCall,
  Interceptor,
  Invocation,
  PublishedEvent,
} from './deployment.js';

const START: Instant = Date.UTC(2026, 0, 1);

/** Lets every promise that can settle without the clock do so. */
const drain = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

/** An account in simulated time, which the tests, the simulator and the benchmarks share. The seed decides all of a run. */
export class Rig {
  readonly clock = new VirtualClock(START);
  readonly random: () => number;
  readonly cloud: Cloud;

  constructor(seed = 1, model: Partial<CloudOptions> = {}) {
    this.random = seededRandom(seed);
    this.cloud = new Cloud({ now: this.clock.now, random: this.random, ...model });
  }

  /** Nothing wakes it until the caller connects it to the cloud's events or starts its schedule. */
  deploy(options?: DeploymentOptions): Deployment {
    return new Deployment(this.cloud, this.clock, this.random, options);
  }

  /** Goes from one timer or change in the model to the next, until `at` or until `isDone`, which is asked at each. */
  async runUntil(at: Instant, isDone: () => boolean = () => false): Promise<boolean> {
    const { clock, cloud } = this;
    for (;;) {
      await drain();
      if (isDone()) return true;
      const next = Math.min(clock.nextTimerAt() ?? Infinity, cloud.nextChangeAt() ?? Infinity);
      clock.moveTo(Math.min(next, at));
      cloud.tick();
      if (next > at) return false;
    }
  }

  /** Keeps the clock moving until the promise has settled. */
  async finish<T>(promise: Promise<T>, withinMs = 900_000): Promise<T> {
    let isSettled = false;
    const settle = () => {
      isSettled = true;
    };
    promise.then(settle, settle);
    if (!(await this.runUntil(this.clock.now() + withinMs, () => isSettled)))
      throw new Error('The call never answered.');
    return promise;
  }
}
