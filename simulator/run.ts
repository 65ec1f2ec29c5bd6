import { DAY, MINUTE, SECOND, SETTLING_MS } from '../functions/core/time.js';
import { AwsError, type Quirks } from '../sandbox/model/cloud.js';
import { unconverged } from './check/convergence.js';
import { readJournal } from './check/journal.js';
import { connect } from './faults/triggers.js';
import { describeWeather, worsen } from './faults/weather.js';
import { writeEverywhere } from './people/programs.js';
import { launch } from './people/props.js';
import { stopFunctions } from './people/table.js';
import { DEEDS, type DeedName, type LeadIn, SCENARIOS, type Scenario } from './scenarios.js';
import { type Setting, Stage, type Violation } from './stage.js';

const CONVERGE_MS = 30 * MINUTE;
/** Long enough for an audit, and for whatever it wakes. */
const WATCH_MS = 10 * MINUTE + 10 * SECOND;
const ALL_DEEDS = Object.keys(DEEDS) as [DeedName, ...DeedName[]];

/** Time in an outage does not count. */
async function pass(stage: Stage, ms: number): Promise<void> {
  const hasFailed = () => {
    readJournal(stage);
    return stage.violation !== undefined;
  };
  await stage.rig.runUntil(stage.now + ms, hasFailed);
  while (stage.now < stage.outage.until && !stage.violation)
    await stage.rig.runUntil(stage.outage.until + ms, hasFailed);
}

function setStormy(stage: Stage, isStormy: boolean): void {
  const { faults } = stage.cloud.config;
  stage.isStormy = isStormy;
  for (const [name, rate] of Object.entries(stage.weather.modelRates))
    Object.assign(faults, { [name]: isStormy ? rate : 0 });
  stage.say(() => (isStormy ? 'the faults begin' : 'no faults'));
}

function perform(stage: Stage, name: DeedName): boolean {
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

/** Acts just before, or soon after, one of our next few mutating calls. */
function ambush(stage: Stage, act: () => void): void {
  const { dice, ambushes } = stage;
  for (let skipped = dice.pick([0, 0, 1, 2, 3, 4, 5]); skipped > 0; skipped--) ambushes.push(() => {});
  ambushes.push(dice.chance(0.5) ? act : () => stage.after(dice.spanMs(50, 3 * SECOND), act));
}

async function storm(stage: Stage, { opening = [], deeds, pauseMs = 3 * MINUTE }: Scenario): Promise<void> {
  const { dice } = stage;
  const first = dice.pick(opening);
  if (first) perform(stage, first);
  // A shrink is refused unless its host answers at once, and people then ask again.
  if (first === 'shrink') stage.after(30 * SECOND, () => stage.isStormy && perform(stage, first));
  const act = () => {
    for (let tries = 0; tries < 3 && stage.isStormy; tries++)
      if (perform(stage, dice.maybe(0.85, dice.pick(deeds)) ?? dice.pick(ALL_DEEDS))) return;
  };
  if (dice.chance(0.5)) ambush(stage, act);
  for (let left = dice.between(1, 5); left > 0 && !stage.violation; left--) {
    await pass(stage, dice.spanMs(pauseMs / 200, pauseMs));
    if (dice.chance(0.75)) act();
    else ambush(stage, act);
  }
  await pass(stage, dice.spanMs(5 * SECOND, 6 * MINUTE));
}

async function leadIn(stage: Stage, [deed, until]: LeadIn): Promise<void> {
  if (!perform(stage, deed)) return;
  const isThere = () => stage.records('Volume').some(({ migration }) => migration?.stage === until);
  await stage.rig.runUntil(stage.now + 3 * MINUTE, isThere);
}

async function calm(stage: Stage): Promise<void> {
  setStormy(stage, false);
  stage.ambushes.length = 0;
  stage.traps.clear();
  stage.certain.clear();
  // Requests and table writes that are under way land first.
  await pass(stage, 45 * SECOND);
  for (const repair of stage.repairs.splice(0)) repair();
  stage.ask('resume', {});
  for (const { name, paused } of stage.records('Volume')) if (paused) stage.ask('resume', { name });
}

/** A sweep has grace periods of its own, so its end may come at any time. Until then only its safety is checked. */
const isSweeping = (stage: Stage): boolean =>
  stage.records('Sighting').some(({ mark }) => mark && mark.deleteAfter < stage.now + CONVERGE_MS) ||
  stage.records('Disposal').some(({ sweep, createdAt }) => sweep && createdAt > stage.now - SETTLING_MS);

/** Whether the account is at rest, and stays so for a whole audit. */
async function rests(stage: Stage): Promise<boolean> {
  const { journal } = stage.cloud;
  const known = journal.length;
  if (stage.violation || unconverged(stage) || isSweeping(stage)) return false;
  await pass(stage, WATCH_MS);
  const isQuiet = journal
    .slice(known)
    .every(({ actor, action }) => action === 'SendCommand' && actor?.endsWith('sweep'));
  return isQuiet && !unconverged(stage) && !isSweeping(stage);
}

async function converge(stage: Stage): Promise<undefined> {
  const { ledger } = stage;
  const deadline = stage.now + CONVERGE_MS;
  // Most runs come to rest once the late calls have landed, and the time that is left would show nothing new.
  await pass(stage, SETTLING_MS);
  if (await rests(stage)) return stage.say(() => 'converged');

  await pass(stage, deadline - stage.now);
  if (isSweeping(stage)) await pass(stage, CONVERGE_MS);
  const finding = stage.violation ?? unconverged(stage);
  if (finding) return stage.fail(finding.check, finding.detail);
  stage.say(() => 'converged');
  ledger.isConverged = true;
  await pass(stage, WATCH_MS);
  ledger.isConverged = false;
}

/** Grace periods end, budgets come back and snapshots expire, in half of the runs under faults again. */
async function daysLater(stage: Stage): Promise<void> {
  const { dice, weather } = stage;
  stopFunctions(stage, dice.pick([1.2, 10]) * DAY);
  await pass(stage, 0);
  if (dice.chance(0.5)) {
    const fault = dice.pick([
      'function killed before a call',
      'function killed after a call',
      'call lands late',
    ] as const);
    worsen(weather, fault);
    stage.traps.set('DeleteSnapshot', () => stage.certain.add(fault));
    setStormy(stage, true);
    perform(stage, 'grow');
    await pass(stage, dice.spanMs(MINUTE, 5 * MINUTE));
    await calm(stage);
  }
  await converge(stage);
}

async function play(stage: Stage, scenario: Scenario): Promise<void> {
  const { dice, weather, cloud } = stage;
  const { quirks, maxLagMs, cloudTrail, recycleBinMs } = weather;
  Object.assign(cloud.config, { quirks, maxLagMs, cloudTrail, recycleBinMs });

  stage.hit(`scenario: ${scenario.name}`);
  for (const fault of scenario.faults ?? []) if (dice.chance(0.3)) worsen(weather, fault);
  stage.say(() => `scenario: ${scenario.name}`);
  if (stage.print) for (const line of describeWeather(weather)) stage.say(() => line);

  launch(stage);
  launch(stage);
  connect(stage, stage.deployment);
  // A start without faults gets further, to the faults that strike a volume in service.
  const startsCalm = scenario.leadIn !== undefined || dice.chance(scenario.opening ? 0.85 : 0.4);
  setStormy(stage, !startsCalm);
  const prelude = dice.maybe(0.5, dice.pick(scenario.prelude ?? []));
  if (prelude && !scenario.opening) perform(stage, prelude);
  scenario.setUp(stage);
  if (startsCalm) {
    await pass(stage, dice.pick([15 * SECOND, 15 * SECOND, 6 * MINUTE]));
    if (scenario.leadIn) await leadIn(stage, dice.pick(scenario.leadIn));
    setStormy(stage, true);
  }
  if (prelude && scenario.opening) perform(stage, prelude);
  await storm(stage, scenario);
  await calm(stage);
  await converge(stage);
  if (!stage.violation && dice.chance(stage.records('Disposal').length > 0 ? 0.25 : 0.05)) await daysLater(stage);
}

/** One whole run. */
export async function runSeed(seed: number, setting: Setting): Promise<Violation | undefined> {
  const stage = new Stage(seed, setting);
  try {
    await play(stage, SCENARIOS[seed % SCENARIOS.length] as Scenario);
  } catch (error) {
    stage.fail('The simulator has a bug', (error as Error).stack ?? String(error));
  }
  const { faultCounts, quirkCounts, config } = stage.cloud;
  for (const [fault, count] of Object.entries(faultCounts)) stage.hit(`model: ${fault}`, count);
  for (const [name, count] of Object.entries(quirkCounts))
    stage.hit(`quirk: ${name} ${config.quirks[name as keyof Quirks]}`, count);
  return stage.violation;
}
