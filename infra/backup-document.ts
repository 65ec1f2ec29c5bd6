import { BACKUP_PATTERNS, REQUIRED_BACKUP_PARAMETERS } from '../functions/core/host/backup-parameters.js';
import { CHECK_TIMEOUT_SECONDS, HOOK_TIMEOUT_SECONDS } from '../functions/core/host/backup-protocol.js';
import { bashDocument, declarePatterns, type HostDocument, readScript, readScripts } from './host-document.js';

/** The scripts enforce their own limits, and need a little longer than those limits to report. */
const TIMEOUT_SECONDS = CHECK_TIMEOUT_SECONDS + 10 * 60;

/**
 * The functions that the backup scripts borrow from the host document, by file. We take no more than these, because the
 * SSM agent keeps a copy of the program on the root disk for every command.
 */
const SHARED_FUNCTIONS = {
  'device.sh': ['look_for_disk', 'list_parts', 'find_mounts'],
  'report.sh': ['json_string', 'refuse', 'must', 'need', 'refuse_surprises_as'],
  'request.sh': ['read_request', 'need_fields', 'is_late', 'lock'],
  'state.sh': ['recall', 'save'],
};

function readFunction(file: string, name: string): string {
  const [definition] = new RegExp(`^${name}\\(\\) \\{$.*?^\\}$`, 'ms').exec(readScript(file)) ?? [];
  if (!definition) throw new Error(`The backup document needs the function ${name}, which ${file} does not define.`);
  return definition;
}

/** The Bash program, with its comments. */
export const backupSource = (): string =>
  [
    ...declarePatterns(BACKUP_PATTERNS),
    `HOOK_SECONDS=${HOOK_TIMEOUT_SECONDS} CHECK_SECONDS=${CHECK_TIMEOUT_SECONDS}`,
    ...Object.entries(SHARED_FUNCTIONS).flatMap(([file, names]) => names.map((name) => readFunction(file, name))),
    ...readScripts('backup'),
  ].join('\n');

/**
 * The SSM document that freezes and thaws filesystems, and runs the check of a drill. It is separate from the host
 * document, because SSM limits a document to 64 KB.
 */
export const backupDocumentContent = (): HostDocument =>
  bashDocument({
    description: 'Freezes and thaws filesystems for the backups of ebs-reconciler, and checks restored backups.',
    patterns: BACKUP_PATTERNS,
    required: REQUIRED_BACKUP_PARAMETERS,
    source: backupSource(),
    timeoutSeconds: TIMEOUT_SECONDS,
    tooOldReport: (message) => ({ ok: false, message }),
  });
