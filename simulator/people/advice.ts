import { adviceOf } from '../check/advice.js';
import type { Deed } from './props.js';

export const ADVICE = {
  /** Runs a command that a record's status message advises, as an operator on call would. */
  "follow a message's advice"(stage) {
    const advice = stage.dice.pick(adviceOf(stage));
    if (!advice) return false;
    const { op, ...fields } = advice.request;
    return stage.ask(op, fields);
  },
} satisfies Record<string, Deed>;
