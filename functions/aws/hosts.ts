import type * as sdk from '@aws-sdk/client-ssm';
import type { SeenCommand } from '../core/ebs/seen.js';
import { backupDocumentName, toBackupParameters } from '../core/host/backup-parameters.js';
import { isBackupRequest, parseBackupReport } from '../core/host/backup-protocol.js';
import { toParameters } from '../core/host/parameters.js';
import { parseReports } from '../core/host/reports.js';
import { sampleDocumentName, toSampleParameters } from '../core/host/sampling.js';
import { CONSISTENCY_WINDOW_MS, SECOND } from '../core/util/time.js';
import { type Hosts, ReadError } from '../engine/ports.js';
import type { Call } from './call.js';
import { required } from './ec2-seen.js';
import { attempt, classify } from './errors.js';

export interface SsmApi {
  SendCommand: [sdk.SendCommandRequest, sdk.SendCommandResult];
  GetCommandInvocation: [sdk.GetCommandInvocationRequest, sdk.GetCommandInvocationResult];
}
export type SsmCall = Call<SsmApi>;

const MAX_MESSAGE_LENGTH = 500;

function toSeenCommand(invocation: sdk.GetCommandInvocationResult): SeenCommand {
  const { Status, StatusDetails, StandardOutputContent: output = '', StandardErrorContent = '' } = invocation;
  if (required(Status, 'Status') === 'Success') return { state: 'finished', output };
  // SSM also reports InProgress while it tries to reach an agent that is down. Only a start time shows that the script
  // is running.
  if (Status === 'InProgress' && invocation.ExecutionStartDateTime) return { state: 'pending', started: true };
  if (Status !== 'Failed' && Status !== 'TimedOut' && Status !== 'Cancelled') return { state: 'pending' };
  if (parseReports(output).length > 0 || parseBackupReport(output)) return { state: 'finished', output };

  const complaint = StandardErrorContent.trim().slice(-MAX_MESSAGE_LENGTH);
  return { state: 'lost', message: `The command ended as ${StatusDetails || Status}${complaint && `: ${complaint}`}` };
}

export function createHosts(call: SsmCall, documentName: string): Hosts {
  const run = (DocumentName: string, InstanceIds: string[], parameters: Record<string, string[]>) =>
    attempt('SendCommand', async () => {
      const reply = await call('SendCommand', {
        DocumentName,
        InstanceIds,
        Parameters: parameters,
        // SSM adds the document's own timeout to this value, so only the script's fence stops a late command.
        TimeoutSeconds: CONSISTENCY_WINDOW_MS / SECOND,
        // By default, a failure on one host cancels the command on the other hosts.
        MaxErrors: '100%',
      });
      return required(reply.Command?.CommandId, 'CommandId');
    });

  return {
    send: (instanceIds, request, fence) =>
      isBackupRequest(request)
        ? run(backupDocumentName(documentName), instanceIds, toBackupParameters(request, fence.deadline))
        : run(documentName, instanceIds, toParameters(request, fence)),

    sample: (instanceIds, volumes) => run(sampleDocumentName(documentName), instanceIds, toSampleParameters(volumes)),

    async result(commandId, instanceId) {
      try {
        return toSeenCommand(await call('GetCommandInvocation', { CommandId: commandId, InstanceId: instanceId }));
      } catch (cause) {
        const failure = classify('GetCommandInvocation', cause);
        if (failure.kind === 'notFound') return { state: 'pending' };
        throw new ReadError(failure, { cause });
      }
    },
  };
}
