// The parameters of the backup document, which is the SSM document that freezes and thaws filesystems and runs the check
// of a drill. Its scripts are in `functions/host/backup/`.
import type { Instant } from '../util/time.js';
import type { BackupRequest } from './backup-protocol.js';
import { DEVICE, list, optional, parameterReader, SERVICE, toValues, VOLUME_ID } from './parameters.js';

export const backupDocumentName = (hostDocumentName: string): string => `${hostDocumentName}-backup`;

/** There is no `sequence`, because a run's id orders its commands, and a backup must not outrank a mount (R13). */
export const BACKUP_PATTERNS = {
  operation: '^(freeze|thaw|check)$',
  runId: '^[A-Za-z0-9][A-Za-z0-9.-]{0,127}$',
  deadline: '^[0-9]{1,16}$',
  volumes: list(`${VOLUME_ID}:${DEVICE}`),
  timeoutSeconds: optional('[1-9][0-9]{0,3}'),
  before: optional(SERVICE),
  after: optional(SERVICE),
  unit: optional(SERVICE),
} as const;
export const REQUIRED_BACKUP_PARAMETERS = ['operation', 'runId', 'deadline'];

export function toBackupParameters(request: BackupRequest, deadline: Instant): Record<string, string[]> {
  const freeze = request.operation === 'freeze' && {
    volumes: request.volumes.map(({ volumeId, device }) => `${volumeId}:${device}`).join(),
    timeoutSeconds: Math.ceil(request.timeoutSeconds),
  };
  return toValues(BACKUP_PATTERNS, { ...request, ...freeze, deadline: Math.floor(deadline) });
}

/** Throws on parameters that the document would refuse, or that leave out a field of the operation. */
export function fromBackupParameters(parameters: Record<string, string[]>): {
  request: BackupRequest;
  deadline: Instant;
} {
  const { maybe, one } = parameterReader(BACKUP_PATTERNS, parameters);
  const [operation, runId, deadline] = [one('operation'), one('runId'), Number(one('deadline'))];
  if (operation === 'thaw') return { deadline, request: { operation, runId } };
  if (operation === 'check') return { deadline, request: { operation, runId, unit: one('unit') } };

  const entries = one('volumes').split(',').filter(Boolean);
  const volumes = entries.map((entry) => {
    const [volumeId = '', device = ''] = entry.split(':');
    return { volumeId, device };
  });
  const [before, after] = [maybe('before'), maybe('after')];
  const hooks = { ...(before && { before }), ...(after && { after }) };
  const timeoutSeconds = Number(one('timeoutSeconds'));
  return { deadline, request: { operation: 'freeze', runId, volumes, timeoutSeconds, ...hooks } };
}
