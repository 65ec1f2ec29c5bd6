import type * as Sdk from '@aws-sdk/client-ssm';
import { fromBackupParameters } from '../../functions/core/host/backup-parameters.js';
import { fromParameters } from '../../functions/core/host/parameters.js';
import { fromSampleParameters } from '../../functions/core/host/sampling.js';
import { DAY, SECOND, toIso } from '../../functions/core/util/time.js';
import { AwsError } from './errors.js';
import { isBackupDocument } from './hosts/backup.js';
import { deliver } from './hosts/delivery.js';
import { answers, hostOf } from './hosts/machine.js';
import type { Command } from './hosts/records.js';
import { isSampleDocument } from './hosts/sampling.js';
import type { World } from './world.js';

const MAX_INSTANCES = 50;
const MIN_TIMEOUT_SECONDS = 30;
const RETENTION_MS = 30 * DAY;

const invalid = (message: string): AwsError => new AwsError('ValidationException', message);

function isAccepted(world: World, instanceId: string): boolean {
  const state = world.instances.get(instanceId)?.state;
  if (state === 'stopped' || state === 'stopping') return world.quirk('commandToStoppedInstance') === 'queued';
  return state === 'running' && hostOf(world, instanceId).isAgentRunning;
}

/**
 * The model accepts any document name as one of the stack's three documents. SendCommand has no client token, so sending
 * the same request twice runs the command twice.
 */
export function sendCommand(world: World, input: Sdk.SendCommandRequest): Sdk.SendCommandResult {
  const { DocumentName, InstanceIds = [], Parameters = {}, TimeoutSeconds = 3600, Comment = '' } = input;
  if (!DocumentName) throw invalid('DocumentName must not be null.');
  if (InstanceIds.length < 1 || InstanceIds.length > MAX_INSTANCES)
    throw invalid(`InstanceIds must have 1 to ${MAX_INSTANCES} members.`);
  if (!(TimeoutSeconds >= MIN_TIMEOUT_SECONDS))
    throw invalid(`TimeoutSeconds must be at least ${MIN_TIMEOUT_SECONDS}.`);
  try {
    if (isBackupDocument(DocumentName)) fromBackupParameters(Parameters);
    else (isSampleDocument(DocumentName) ? fromSampleParameters : fromParameters)(Parameters);
  } catch (error) {
    throw new AwsError('InvalidParameters', (error as Error).message);
  }
  const unreachable = InstanceIds.filter((id) => !isAccepted(world, id));
  if (unreachable.length > 0) {
    throw new AwsError(
      'InvalidInstanceId',
      `Instances [[${unreachable.join(', ')}]] not in a valid state for account ${world.config.account}`,
    );
  }

  for (const old of world.commands.values()) {
    if (old.requestedAt > world.now - RETENTION_MS) break;
    world.commands.delete(old.id);
  }
  const command: Command = {
    id: world.newUuid(),
    documentName: DocumentName,
    parameters: Parameters,
    comment: Comment,
    sentBy: world.actor,
    requestedAt: world.now,
    visibleAt: world.now + world.latencyMs('commandVisible'),
    expiresAt: world.now + TimeoutSeconds * SECOND,
    invocations: new Map(InstanceIds.map((id) => [id, { status: 'Pending', details: 'Pending', output: '' }])),
  };
  world.commands.set(command.id, command);
  for (const id of command.invocations.keys()) deliver(world, command, hostOf(world, id));
  return {
    Command: {
      CommandId: command.id,
      DocumentName,
      Comment,
      Parameters,
      InstanceIds,
      TimeoutSeconds,
      Status: 'Pending',
      StatusDetails: 'Pending',
      TargetCount: command.invocations.size,
      RequestedDateTime: new Date(command.requestedAt),
      ExpiresAfter: new Date(command.expiresAt),
    },
  };
}

export function getCommandInvocation(
  world: World,
  input: Sdk.GetCommandInvocationRequest,
): Sdk.GetCommandInvocationResult {
  const { CommandId, InstanceId } = input;
  if (!CommandId || !InstanceId) throw invalid('CommandId and InstanceId must not be null.');
  const command = world.commands.get(CommandId);
  const invocation = command?.invocations.get(InstanceId);
  if (!command || !invocation || world.readTime() < command.visibleAt) {
    throw new AwsError('InvocationDoesNotExist', `There is no invocation of ${CommandId} on ${InstanceId}.`);
  }
  const { status, details, output, startedAt, endedAt } = invocation;
  return {
    CommandId,
    InstanceId,
    DocumentName: command.documentName,
    Comment: command.comment,
    Status: status,
    StatusDetails: details,
    ResponseCode: status === 'Success' ? 0 : -1,
    ExecutionStartDateTime: startedAt === undefined ? '' : toIso(startedAt),
    ExecutionEndDateTime: endedAt === undefined ? '' : toIso(endedAt),
    StandardOutputContent: output,
    StandardErrorContent: invocation.errorOutput ?? '',
  };
}

export function describeInstanceInformation(
  world: World,
  input: Sdk.DescribeInstanceInformationRequest,
): Sdk.DescribeInstanceInformationResult {
  const { Filters = [], InstanceInformationFilterList = [], MaxResults = 10, NextToken = '0' } = input;
  if (!(MaxResults >= 5 && MaxResults <= MAX_INSTANCES))
    throw invalid(`MaxResults must be from 5 to ${MAX_INSTANCES}.`);
  if (!/^\d+$/.test(NextToken)) throw new AwsError('InvalidNextToken', 'The token is not valid.');

  let nodes = world.instances
    .all()
    .filter(({ id, state }) => state !== 'terminated' && hostOf(world, id).boots > 0)
    .map(
      ({ id }): Sdk.InstanceInformation => ({
        InstanceId: id,
        PingStatus: answers(hostOf(world, id)) ? 'Online' : 'ConnectionLost',
        AgentVersion: '3.3.2746.0',
        PlatformType: 'Linux',
        ResourceType: 'EC2Instance',
      }),
    );
  const older = InstanceInformationFilterList.map(({ key, valueSet }) => ({ Key: key, Values: valueSet }));
  for (const { Key, Values = [] } of [...Filters, ...older]) {
    if (Key !== 'InstanceIds' && Key !== 'PingStatus') {
      throw new AwsError('InvalidFilterKey', `The sandbox filters by InstanceIds and PingStatus, not by ${Key}.`);
    }
    nodes = nodes.filter((node) => Values.includes((Key === 'InstanceIds' ? node.InstanceId : node.PingStatus) ?? ''));
  }
  const end = Number(NextToken) + MaxResults;
  return {
    InstanceInformationList: nodes.slice(Number(NextToken), end),
    NextToken: end < nodes.length ? String(end) : undefined,
  };
}
