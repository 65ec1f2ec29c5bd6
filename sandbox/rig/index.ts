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

/**
 * The rig runs deployments on the model in simulated time, with no sockets. The tests, the simulator and the benchmarks
 * all use it. The seed determines the whole of a run.
 */
export class Rig {
  readonly clock = new VirtualClock(START);
  readonly random: () => number;
  readonly cloud: Cloud;

  constructor(seed = 1, model: Partial<CloudOptions> = {}) {
    this.random = seededRandom(seed);
    this.cloud = new Cloud({ now: this.clock.now, random: this.random, ...model });
  }

  /**
   * Deploys in the first region, unless `settings.region` names another. Nothing triggers the new deployment until the
   * caller connects it to its region's events or starts its schedules.
   */
  deploy(options?: DeploymentOptions): Deployment {
    const region = options?.settings?.region;
    return new Deployment(region ? this.cloud.region(region) : this.cloud, this.clock, this.random, options);
  }

  /** Jumps the clock from one timer or model change to the next, until `at` or until `isDone` returns true. */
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
