import { BACKUP_PATTERNS, REQUIRED_BACKUP_PARAMETERS } from '../functions/core/host/backup-parameters.js';
import { CHECK_TIMEOUT_SECONDS, HOOK_TIMEOUT_SECONDS } from '../functions/core/host/backup-protocol.js';
import { bashDocument, declarePatterns, type HostDocument, readScript, readScripts } from './host-document.js';

/** The scripts enforce their own limits, and need a little longer than those limits to report. */
const TIMEOUT_SECONDS = CHECK_TIMEOUT_SECONDS + 10 * 60;

/** The scripts of the host document whose functions the backup scripts use too. */
const SHARED_SCRIPTS = ['device.sh', 'report.sh', 'request.sh', 'state.sh'];

/** The Bash program, with its comments. */
export const backupSource = (): string =>
  [
    ...declarePatterns(BACKUP_PATTERNS),
    `HOOK_SECONDS=${HOOK_TIMEOUT_SECONDS} CHECK_SECONDS=${CHECK_TIMEOUT_SECONDS}`,
    ...SHARED_SCRIPTS.map((name) => readScript(name)),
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
