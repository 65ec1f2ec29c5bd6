import type { Action, ActionType } from './actions.js';

/**
 * A call that starts a freeze also takes the rate limiter's tokens for the calls that end the freeze. Those later calls
 * are `prepaid`: they take no token, and follow each other without a pause.
 */
export type Tokens = { reserve: ActionType[] } | 'prepaid';

/** The action of each token that a call needs. */
export const tokensFor = ({ action, tokens }: { action: Action; tokens?: Tokens }): ActionType[] =>
  tokens === 'prepaid' ? [] : [action.type, ...(tokens?.reserve ?? [])];
