import { isWorking } from '../../functions/core/api/reasons.js';
import { MINUTE, SECOND } from '../../functions/core/util/time.js';
import { AwsError } from '../../sandbox/model/cloud.js';
import { readJournal } from '../check/journal.js';
import { DEEDS, type DeedName, isOutsideAct } from '../people/index.js';
import { writeEverywhere } from '../people/programs.js';
import type { Stage } from '../stage.js';
import { ALL_FEATURES } from './features.js';

// A run is a sequence of steps. Each step draws a deed from the run's features, and then chooses when the next deed
// happens: when the engine has finished, after a pause of any length, or in the middle of the engine's work.

/** If a deed finds nothing to act on, we draw another deed, up to this many times. */
const TRIES = 6;
const LONGEST_WAIT_MS = 6 * MINUTE;

/** Performs a deed. Returns false if the deed found nothing to act on, or if AWS refused it. */
export function perform(stage: Stage, name: DeedName): boolean {
  writeEverywhere(stage);
  try {
    if (DEEDS[name](stage) === false) return false;
  } catch (error) {
    if (error instanceof AwsError) return false;
    throw error;
  }
  stage.hit(`deed: ${name}`);
  readJournal(stage);
  stage.say(() => `(that was: ${name})`);
  return true;
}

export function performAny(stage: Stage, suits: (name: DeedName) => boolean = () => true): boolean {
  const all = ALL_FEATURES.filter(({ name }) => stage.has(name)).flatMap(
    ({ deeds = {} }) => Object.entries(deeds) as [DeedName, number][],
  );
  const choices = all.filter(([name]) => suits(name));
  for (let tries = 0; tries < TRIES && stage.isBusy; tries++) {
    const name = stage.dice.weighted(choices);
    if (name && perform(stage, name)) return true;
  }
  return false;
}

const isAtWork = (stage: Stage): boolean =>
  [...stage.records('Volume'), ...stage.records('Disposal'), ...stage.records('Backup')].some(
    ({ status, generation }) =>
      (status.reason !== undefined && isWorking(status.reason)) ||
      (status.phase === 'Ready' && status.observedGeneration !== generation),
  );

/** Lets `ms` pass, but stops early if `isOver` returns true or a check fails. Time in an outage does not count. */
export async function pass(stage: Stage, ms: number, isOver: () => boolean = () => false): Promise<void> {
  const hasEnded = () => {
    readJournal(stage);
    return stage.violation !== undefined || (stage.now >= stage.outage.until && isOver());
  };
  await stage.rig.runUntil(stage.now + ms, hasEnded);
  while (stage.now < stage.outage.until && !stage.violation)
    await stage.rig.runUntil(stage.outage.until + ms, hasEnded);
}

/** Lets time pass until the engine has no work under way, or until `isOver` returns true. */
export async function letWork(stage: Stage, isOver: () => boolean = () => false): Promise<void> {
  await pass(stage, 2 * SECOND, isOver);
  await pass(stage, stage.dice.pick([MINUTE, LONGEST_WAIT_MS]), () => isOver() || !isAtWork(stage));
}

/** Performs a deed just before or soon after one of our next mutating calls, or when a record changes its state. */
async function interrupt(stage: Stage): Promise<void> {
  const { dice } = stage;
  const queue = dice.chance(0.6) ? stage.ambushes : stage.watchers;
  const prefersOutside = dice.chance(0.6);
  let hasActed = false;
  const act = () => {
    hasActed = true;
    if (!prefersOutside || !performAny(stage, isOutsideAct)) performAny(stage);
  };
  for (let skipped = dice.between(0, queue === stage.ambushes ? 4 : 9); skipped > 0; skipped--) queue.push(() => {});
  // A watcher is called in the middle of a write to the table, so it must not act immediately.
  const isAtOnce = queue === stage.ambushes && dice.chance(0.5);
  queue.push(isAtOnce ? act : () => stage.after(dice.spanMs(10, 3 * SECOND), act));
  await letWork(stage, () => hasActed);
  queue.length = 0;
}

export async function takeStep(stage: Stage): Promise<void> {
  const { dice } = stage;
  performAny(stage);
  if (dice.chance(0.45)) await interrupt(stage);
  if (dice.chance(0.6)) await letWork(stage);
  else await pass(stage, dice.spanMs(200, stage.has('sweeps') ? 30 * MINUTE : 7 * MINUTE));
}
