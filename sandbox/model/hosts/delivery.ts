import { fromBackupParameters } from '../../../functions/core/host/backup-parameters.js';
import { CHECK_TIMEOUT_SECONDS } from '../../../functions/core/host/backup-protocol.js';
import { fromParameters } from '../../../functions/core/host/parameters.js';
import { HOUR, MINUTE, SECOND, toIso } from '../../../functions/core/util/time.js';
import { runOnRealAgent } from '../real-agent.js';
import type { World } from '../world.js';
import { isBackupDocument, runBackupOnHost } from './backup.js';
import { answers, whenPossible } from './machine.js';
import { runOnHost } from './operations.js';
import type { Command, Host, Invocation } from './records.js';
import { isSampleDocument, sampleHost } from './sampling.js';

const MAX_OUTPUT_LENGTH = 24_000;

const hasEnded = (invocation: Invocation | undefined): boolean => invocation?.endedAt !== undefined;

function timeoutOfDocumentMs(documentName: string): number {
  if (isBackupDocument(documentName)) return CHECK_TIMEOUT_SECONDS * SECOND + 10 * MINUTE;
  return isSampleDocument(documentName) ? MINUTE : 12 * HOUR;
}

/** Delivers an SSM command to one host, and brings the result back. */
export function deliver(world: World, command: Command, host: Host): void {
  const setStatus = (change: Partial<Invocation>) => update(world, command, host.instanceId, change);
  // We set this timer only when something has gone wrong, so that a command that ran leaves no timer pending.
  const timeOutLater = (details: string, documentTimeoutMs = 0) =>
    world.at(command.expiresAt + documentTimeoutMs, () =>
      setStatus({ status: 'TimedOut', details, endedAt: world.now }),
    );

  const start = () => {
    const boot = host.boots;
    setStatus({ status: 'InProgress', details: 'InProgress', startedAt: world.now });
    if (host.realAgent) return void runOnRealAgent(world, host.realAgent, command, setStatus);
    world.after('commandRun', () => {
      if (!answers(host) || host.boots !== boot) return timeOutLater('ExecutionTimedOut');
      const output = execute(world, command, host);
      if (world.strikes('doubledCommand')) runLate(() => execute(world, command, host));
      if (world.strikes('lostCommandResult')) timeOutLater('ExecutionTimedOut');
      else setStatus({ status: 'Success', details: 'Success', output, endedAt: world.now });
    });
  };
  // A late command has already reached the agent, so SSM's own timeout does not stop it. Only the script's check of the
  // deadline and the sequence number does (R13).
  const runLate = (run: () => void) =>
    world.after('lateCommand', () => {
      if (answers(host)) run();
    });
  const startIfAnswering = () => {
    if (hasEnded(command.invocations.get(host.instanceId))) return true;
    if (answers(host)) start();
    return answers(host);
  };

  if (world.strikes('lostCommand')) {
    timeOutLater('DeliveryTimedOut');
  } else if (world.strikes('lateCommand')) {
    timeOutLater('DeliveryTimedOut');
    runLate(start);
  } else {
    world.after('commandDelivery', () => {
      if (!answers(host)) {
        // SSM also reports InProgress while it keeps trying to deliver a command. It tries until the command expires,
        // and then for the document's timeout too.
        setStatus({ status: 'InProgress', details: 'InProgress' });
        timeOutLater('DeliveryTimedOut', timeoutOfDocumentMs(command.documentName));
      }
      whenPossible(host, startIfAnswering);
    });
  }
}

function execute(world: World, command: Command, host: Host): string {
  if (isSampleDocument(command.documentName))
    return sampleHost(world, host, command.parameters).slice(0, MAX_OUTPUT_LENGTH);
  if (isBackupDocument(command.documentName)) {
    const { request, deadline } = fromBackupParameters(command.parameters);
    return `${JSON.stringify(world.asActor(command.sentBy, () => runBackupOnHost(world, host, request, deadline)))}\n`;
  }
  const { request, fence } = fromParameters(command.parameters);
  const reports = world.asActor(command.sentBy, () => runOnHost(world, host, request, fence));
  const lines = reports.map((report) => `${JSON.stringify(report)}\n`);
  return lines.join('').slice(0, MAX_OUTPUT_LENGTH);
}

function update(world: World, command: Command, instanceId: string, change: Partial<Invocation>): void {
  const invocation = command.invocations.get(instanceId);
  if (!invocation || hasEnded(invocation)) return;
  Object.assign(invocation, change);

  const common = {
    'command-id': command.id,
    'document-name': command.documentName,
    'requested-date-time': toIso(command.requestedAt),
  };
  world.emit('aws.ssm', 'EC2 Command Invocation Status-change Notification', [world.arn('instance', instanceId)], {
    ...common,
    'instance-id': instanceId,
    status: invocation.status,
  });

  const all = [...command.invocations.values()];
  if (!all.every(hasEnded)) return;
  const instances = [...command.invocations.keys()].map((id) => world.arn('instance', id));
  world.emit('aws.ssm', 'EC2 Command Status-change Notification', instances, {
    ...common,
    'expire-after': toIso(command.expiresAt),
    parameters: JSON.stringify(command.parameters),
    status: all.find(({ status }) => status !== 'Success')?.status ?? 'Success',
  });
}
