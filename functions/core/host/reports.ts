import { VOLUME_ID_PATTERN } from './parameters.js';
import { type FilesystemUse, HOST_NOTES, HOST_REFUSALS, type HostNote, type HostReport } from './protocol.js';

const STAGES = ['copying', 'copied', 'syncing', 'verifying', 'verified'] as const;
const MAX_MESSAGE_LENGTH = 2000;
const MAX_NOTES = 8;

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;
const isCount = (value: unknown): value is number => typeof value === 'number' && Number.isFinite(value) && value >= 0;

/**
 * A message may quote the names of files and processes, and is shown on a terminal, so we remove control characters.
 */
const printable = (text: string): string => text.replace(/\p{Cc}/gu, ' ').slice(0, MAX_MESSAGE_LENGTH);

function toFilesystem(value: unknown): FilesystemUse | undefined {
  if (!isObject(value)) return undefined;
  const { fsType, sizeBytes, usedBytes, availableBytes, inodes, usedInodes } = value;
  if (typeof fsType !== 'string' || !/^[\w.]{1,32}$/.test(fsType)) return undefined;
  if (!(isCount(sizeBytes) && isCount(usedBytes) && isCount(availableBytes))) return undefined;
  if (!(isCount(inodes) && isCount(usedInodes))) return undefined;
  return { fsType, sizeBytes, usedBytes, availableBytes, inodes, usedInodes };
}

function toNotes(value: unknown): { notes?: HostNote[] } {
  const notes = (Array.isArray(value) ? value : []).filter(isObject).flatMap(({ reason: given, message }) => {
    const reason = HOST_NOTES.find((each) => each === given);
    return reason && typeof message === 'string' ? { reason, message: printable(message) } : [];
  });
  return notes.length > 0 ? { notes: notes.slice(0, MAX_NOTES) } : {};
}

function toReport(value: unknown): HostReport | undefined {
  if (!isObject(value)) return undefined;
  const { volumeId, ok, reason, message, percent } = value;
  const notes = toNotes(value.notes);
  if (typeof volumeId !== 'string' || !VOLUME_ID_PATTERN.test(volumeId)) return undefined;
  const refusal = HOST_REFUSALS.find((each) => each === reason);
  if (ok === false && refusal && typeof message === 'string') {
    return { volumeId, ok, reason: refusal, message: printable(message), ...notes };
  }
  if (ok !== true) return undefined;

  const filesystem = toFilesystem(value.filesystem);
  const stage = STAGES.find((each) => each === value.stage);
  if ((value.filesystem !== undefined && !filesystem) || (value.stage !== undefined && !stage)) return undefined;
  if (percent !== undefined && !(isCount(percent) && percent <= 100)) return undefined;
  return {
    volumeId,
    ok,
    ...(filesystem && { filesystem }),
    ...(stage && { stage }),
    ...(isCount(percent) && { percent }),
    ...notes,
  };
}

/**
 * Returns the reports in a command's output. We skip any other line, because SSM truncates long output, and other
 * programs on the host may print lines of their own.
 */
export function parseReports(output: string): HostReport[] {
  return output.split('\n').flatMap((line) => {
    try {
      return toReport(JSON.parse(line)) ?? [];
    } catch {
      return [];
    }
  });
}
