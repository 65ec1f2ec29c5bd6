import { setImmediate } from 'node:timers/promises';

/**
 * Knows when the handlers have gone quiet. A handler waits only for its ports and for the clock, so once none of its
 * calls is under way, only the clock can make it do more.
 */
export class Activity {
  private calls = 0;
  private waiters: (() => void)[] = [];

  async track<T>(work: () => Promise<T>): Promise<T> {
    this.change(+1);
    try {
      return await work();
    } finally {
      this.change(-1);
    }
  }

  /** A tracked call that the server holds back until some time on the clock does not count. Answers with the undo. */
  park(): () => void {
    let isParked = true;
    this.change(-1);
    return () => {
      if (isParked) this.change(+1);
      isParked = false;
    };
  }

  async quiet(): Promise<void> {
    // A finished call's handler may make its next one a few microtasks later.
    for (await setImmediate(); this.calls > 0; await setImmediate()) {
      await new Promise<void>((resolve) => this.waiters.push(resolve));
    }
  }

  private change(by: number): void {
    this.calls += by;
    if (this.calls <= 0) for (const wake of this.waiters.splice(0)) wake();
  }
}
