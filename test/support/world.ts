import { afterEach, expect } from 'vitest';
import { ApiError } from '../../functions/core/api/errors.js';
import { hostTag } from '../../functions/core/ebs/tags.js';
import { toMs } from '../../functions/core/util/duration.js';
import { AwsError } from '../../sandbox/model/cloud.js';
import { Rig } from '../../sandbox/rig/index.js';

let bugs = [];
/** The engine survives its own bugs by logging them, so a test must look there too. */
export function expectNoBugs() {
  const found = bugs;
  bugs = [];
  expect(found).toEqual([]);
}
afterEach(expectNoBugs);

export const manifest = (kind, name, spec, labels?) => ({
  apiVersion: 'ebs-reconciler/v1',
  kind,
  metadata: { name, ...(labels && { labels }) },
  spec,
});

/** What a caller sees when a call was applied and its reply never came. */
export const timeout = () => Object.assign(new Error('The request timed out.'), { name: 'TimeoutError' });
export const refusal = (code, message = code, status = 400) => new AwsError(code, message, status);
/** For a function that is killed: nothing after this call ever runs. */
export const never = () => new Promise(() => {});

/** One deployment in simulated time. Reads are exact unless `model` says otherwise. */
export function createWorld({ seed = 1, model = {}, settings = {}, events = true } = {}) {
  return deployOn(new Rig(seed, { faults: { staleRead: 0 }, ...model }), settings, events);
}

function deployOn(rig, settings, events) {
  const { clock } = rig;
  const cloud = rig.cloud.region(settings.region ?? rig.cloud.config.region);
  const hooks = new Set();
  const log = [];
  const deployment = rig.deploy({
    settings,
    intercept: (call, proceed) => {
      const hook = [...hooks].find(({ action }) => action === call.action);
      if (!hook) return proceed();
      if (--hook.times <= 0) hooks.delete(hook);
      return hook.handle(proceed, call);
    },
    onLog: (level, message, fields) => {
      log.push({ at: clock.now(), level, message, ...fields });
      if (message === 'Planning failed' || fields?.error instanceof TypeError) bugs.push(fields.error);
    },
    onCrash: (error) => log.push({ at: clock.now(), level: 'error', message: 'Crashed', error }),
  });

  const call = async (op, request = {}) => {
    const answer = await rig.finish(deployment.request({ op, ...request }));
    if (!answer.ok) throw new ApiError(answer.error.code, answer.error.message, answer.error);
    return answer.result;
  };
  const world = {
    rig,
    cloud,
    deployment,
    log,
    ec2: cloud.ec2,
    hosts: cloud.hosts,
    now: clock.now,
    /** Set it to false to lose all of AWS's events. */
    deliversEvents: events,
    /** The model of another region of the same account. */
    region(name) {
      const other = cloud.region(name);
      return { cloud: other, ec2: other.ec2, hosts: other.hosts };
    },
    /** This world's region stops answering, and its functions stop. */
    loseRegion() {
      cloud.isLost = true;
    },
    /** A world like this one and on the same clock, for a deployment of the same name in another region. */
    deployIn: (region, more = {}) =>
      deployOn(rig, { deployment: deployment.settings.deployment, ...more.settings, region }, more.events ?? events),
    call,
    apply: (name, spec, kind = 'Volume') => call('apply', { documents: [manifest(kind, name, spec)] }),
    get: (name, kind = 'Volume') => call('get', { kind, name }),
    status: async (name, kind = 'Volume') => (await world.get(name, kind)).status,
    names: async (kind = 'Volume') => (await call('list', { kind })).items.map(({ metadata }) => metadata.name),
    delete: (name, more = {}) => call('delete', { kind: 'Volume', name, ...more }),
    events: (type) => deployment.events.filter((event) => event.type === type).map(({ detail }) => detail),
    advance: (duration) => rig.runUntil(clock.now() + toMs(duration)),
    /** Advances until the condition holds, and fails if it does not in time. */
    async until(condition, within = '1h') {
      expect(
        await rig.runUntil(clock.now() + toMs(within), () => Boolean(condition())),
        `waiting for ${condition}`,
      ).toBe(true);
    },
    /** An instance that has opted in. */
    launch: ({ tags = {}, ...more } = {}) =>
      cloud.ec2.launch({
        zone: `${cloud.config.region}a`,
        tags: { [hostTag(deployment.settings.deployment)]: 'true', ...tags },
        ...more,
      }),
    /** Applies a volume, waits until it is Ready, and answers with its status. */
    async ready(name, spec) {
      await world.apply(name, spec);
      for (let seconds = 0; seconds < 120 && (await world.status(name)).phase !== 'Ready'; seconds++)
        await world.advance('1s');
      const status = await world.status(name);
      expect(status.phase, status.message).toBe('Ready');
      return status;
    },
    /** Stands in for the next `times` calls of an action. `handle(proceed, call)` gives the reply. Answers with how to stop. */
    onCall(action, handle, times = 1) {
      const hook = { action, handle, times };
      hooks.add(hook);
      return () => hooks.delete(hook);
    },
    loseReply: (action, times = 1) =>
      world.onCall(
        action,
        async (proceed) => {
          await proceed();
          throw timeout();
        },
        times,
      ),
    /** The caller times out, and the call lands this much later. */
    landLate: (action, delay) =>
      world.onCall(action, (proceed) => {
        clock.at(
          clock.now() + toMs(delay),
          () =>
            void Promise.resolve()
              .then(proceed)
              .catch(() => {}),
        );
        throw timeout();
      }),
    refuse: (action, code, times = Infinity) => world.onCall(action, () => Promise.reject(refusal(code)), times),
  };
  cloud.onEvent((event) => world.deliversEvents && clock.at(clock.now() + 200, () => deployment.deliver(event)));
  deployment.schedule();
  return world;
}
