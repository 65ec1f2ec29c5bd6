import { setImmediate } from 'node:timers/promises';

/**
 * Tracks whether the Lambda handlers are idle. A handler waits only for its AWS calls and for the clock. So when no
 * call is under way, only moving the clock can make a handler do more.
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

  /**
   * Stops counting a call as under way, while the server delays that call until a later time on the clock. Returns a
   * function that counts the call again.
   */
  park(): () => void {
    let isParked = true;
    this.change(-1);
    return () => {
      if (isParked) this.change(+1);
      isParked = false;
    };
  }

  async quiet(): Promise<void> {
    // When a call finishes, its handler may make the next call a few microtasks later. So we wait a turn and check
    // again.
    for (await setImmediate(); this.calls > 0; await setImmediate()) {
      await new Promise<void>((resolve) => this.waiters.push(resolve));
    }
  }

  private change(by: number): void {
    this.calls += by;
    if (this.calls <= 0) for (const wake of this.waiters.splice(0)) wake();
  }
}
