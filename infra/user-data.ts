import { CfnResource, Fn, Lazy, Token } from 'aws-cdk-lib';
import type { AutoScalingGroup } from 'aws-cdk-lib/aws-autoscaling';
import {
  type Instance,
  type LaunchTemplate,
  MultipartBody,
  MultipartUserData,
  type UserData,
} from 'aws-cdk-lib/aws-ec2';
import type { Construct } from 'constructs';
import type { VolumeSpec } from '../functions/core/api/spec.js';
import { guardScript, guardsOf } from '../functions/core/api/user-data.js';

/** The construct that holds the hosts' user data. For a group that was given a launch template, pass the template. */
export type GuardedHosts = AutoScalingGroup | LaunchTemplate | Instance;

const USER_DATA_PROPERTY: Record<string, string> = {
  'AWS::AutoScaling::LaunchConfiguration': 'UserData',
  'AWS::EC2::Instance': 'UserData',
  'AWS::EC2::LaunchTemplate': 'LaunchTemplateData.UserData',
};

/**
 * The MIME archive in which we have wrapped each construct's user data, so that a second volume adds to the same
 * archive.
 */
const archives = new WeakMap<GuardedHosts, MultipartUserData>();

/** cloud-init runs a plain script after the services have started, so the guards need a MIME part of their own. */
function archiveOf(record: Construct, hosts: GuardedHosts): MultipartUserData {
  const known = archives.get(hosts);
  if (known) return known;
  const own = userDataOf(hosts);
  if (own instanceof MultipartUserData) return own;

  const resources = hosts.node.findAll().filter(CfnResource.isCfnResource);
  const holders = resources.filter(({ cfnResourceType }) => cfnResourceType in USER_DATA_PROPERTY);
  // An instance may also have a launch template that only sets its metadata options, so we prefer the instance.
  const holder = holders.find(({ cfnResourceType }) => cfnResourceType === 'AWS::EC2::Instance') ?? holders[0];
  if (!holder) {
    throw new Error(
      `${record.node.path}: ${hosts.node.path} has no user data that this app defines. Pass its launch template, or add the output of "ebsctl user-data" there yourself.`,
    );
  }
  if (own && /^(Content-Type|MIME-Version):/i.test(own.render())) {
    throw new Error(
      `${record.node.path}: the user data of ${hosts.node.path} is MIME text, to which no part can be added. Build it with MultipartUserData.`,
    );
  }
  const archive = new MultipartUserData();
  // For a text/plain part, cloud-init decides from the first line whether it is a script or a cloud-config.
  if (own) archive.addUserDataPart(own, 'text/plain');
  const rendered = Lazy.string({ produce: () => Fn.base64(archive.render()) });
  holder.addPropertyOverride(USER_DATA_PROPERTY[holder.cfnResourceType] ?? '', rendered);
  archives.set(hosts, archive);
  return archive;
}

function userDataOf(hosts: GuardedHosts): UserData | undefined {
  try {
    return hosts.userData;
  } catch {
    // A group throws here when its launch template has no user data.
    return undefined;
  }
}

/**
 * Adds the guards as a cloud-init boothook. A boothook runs as early as `bootcmd` does, and cannot replace the
 * `bootcmd` list of another part.
 */
export function addGuards(record: Construct, hosts: GuardedHosts, specs: VolumeSpec[]): void {
  const refuse = (problem: string): never => {
    throw new Error(`${record.node.path}: guardServicesOn: ${problem}`);
  };
  if (specs.some(({ mount }) => mount?.services && Token.isUnresolved(mount.services)))
    refuse('mount.services is a token. List the services one by one.');
  if (specs.some(({ pool, mount }) => pool !== undefined && !mount))
    refuse('a mount from a pool\'s defaults is unknown here. Put the mount in the spec, or use "ebsctl user-data".');
  const guards = specs.flatMap(guardsOf);
  if (guards.length === 0) refuse('there is nothing to guard. List the services in mount.services.');
  const body = Fn.base64(guardScript(guards));
  archiveOf(record, hosts).addPart(
    MultipartBody.fromRawBody({ contentType: 'text/cloud-boothook', transferEncoding: 'base64', body }),
  );
}
