import { createAuthorizer, readRoles } from '../../sandbox/iam/index.js';
import { Cloud } from '../../sandbox/model/cloud.js';
import { resolveTemplate } from '../../sandbox/wire/template.js';

export const OURS = { 'ebs-reconciler:deployment': 'default' };
export const THEIRS = { 'ebs-reconciler:deployment': 'other' };
export const OPTED_IN = { 'ebs-reconciler:host:default': '' };
export const KEEP = 'ebs-reconciler:keep';
export const KEY = 'arn:aws:kms:us-east-1:111122223333:key/6f1e2d3c-0000-4000-8000-5a4b3c2d1e0f';

export const tagList = (tags) => Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
export const tagged = (ResourceType, tags) => ({ TagSpecifications: [{ ResourceType, Tags: tagList(tags) }] });

export function setUp(template, options) {
  let now = Date.UTC(2026, 0, 1);
  let seed = 1;
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  const cloud = new Cloud({ now: () => now, random, faults: { staleRead: 0 } });
  const authorizer = createAuthorizer(readRoles(resolveTemplate(template, cloud.config)), cloud, options);
  const authorize = (who, call, input, region?) =>
    authorizer.authorize(`ebs-reconciler-default-${who}`, ...call.split(':'), input, region);
  return {
    cloud,
    ec2: cloud.ec2,
    advance(ms) {
      now += ms;
    },
    authorize,
    may(who, call, input, region?) {
      try {
        authorize(who, call, input, region);
        return true;
      } catch (error) {
        if (!error.$metadata) throw error;
        return false;
      }
    },
    /** Makes the call as `reconcile`, and lets it finish. */
    perform(action, input) {
      authorize('reconcile', `ec2:${action}`, input);
      const output = cloud.call('ec2', action, input);
      now += 60_000;
      return output;
    },
  };
}
