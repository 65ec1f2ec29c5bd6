import type { Instant } from '../../functions/core/util/time.js';

export interface Change {
  at: Instant;
  order: number;
  apply: () => void;
}

const isBefore = (a: Change, b: Change): boolean => a.at < b.at || (a.at === b.at && a.order < b.order);

/** A binary heap of pending changes, earliest first. Changes for the same instant keep the order they were added in. */
export class Agenda {
  private readonly heap: Change[] = [];
  private added = 0;

  get nextAt(): Instant | undefined {
    return this.heap[0]?.at;
  }

  add(at: Instant, apply: () => void): void {
    const change = { at, order: this.added++, apply };
    let hole = this.heap.length;
    while (hole > 0) {
      const above = (hole - 1) >> 1;
      const parent = this.heap[above];
      if (!parent || isBefore(parent, change)) break;
      this.heap[hole] = parent;
      hole = above;
    }
    this.heap[hole] = change;
  }

  takeDue(until: Instant): Change | undefined {
    const first = this.heap[0];
    if (!first || first.at > until) return undefined;
    const last = this.heap.pop();
    if (last && last !== first) this.sinkFromTop(last);
    return first;
  }

  private sinkFromTop(change: Change): void {
    let hole = 0;
    for (;;) {
      const left = this.heap[2 * hole + 1];
      const right = this.heap[2 * hole + 2];
      const child = left && right && isBefore(right, left) ? right : left;
      if (!child || isBefore(change, child)) break;
      this.heap[hole] = child;
      hole = 2 * hole + (child === left ? 1 : 2);
    }
    this.heap[hole] = change;
  }
}
