// The requests that backups and drills send to a host, and the reports that come back.

/** How long a `before` or `after` hook may run. */
export const HOOK_TIMEOUT_SECONDS = 300;
/** How long a drill's `check` unit may run. */
export const CHECK_TIMEOUT_SECONDS = 4 * 60 * 60;

/**
 * `runId` names one freeze or one check, in at most 128 letters, digits, dots and hyphens. SSM may deliver a command
 * twice, late or out of order, so a host does each step of a run at most once, and repeats its answer after that.
 *
 * - `freeze` runs the `before` unit, arms a timer that thaws (R24), and freezes every filesystem on the volumes. If it
 *   refuses, nothing is left frozen. However the freeze ends, the `after` unit runs once.
 * - `thaw` ends the freeze. It succeeds only if every filesystem stayed frozen from the `freeze` until this request, and
 *   the `after` unit succeeded. A `freeze` that arrives after its run's `thaw` does nothing.
 * - `check` runs a unit to its end, and succeeds if the unit does.
 */
export type BackupRequest = { runId: string } & (
  | {
      operation: 'freeze';
      volumes: { volumeId: string; device: string }[];
      timeoutSeconds: number;
      before?: string;
      after?: string;
    }
  | { operation: 'thaw' }
  | { operation: 'check'; unit: string }
);

export const isBackupRequest = (request: { operation: string }): request is BackupRequest => 'runId' in request;

/** A script prints one of these, as a line of JSON. `message` is a full sentence that names the cause. */
export type BackupReport = { ok: true } | { ok: false; message: string };

const MAX_MESSAGE_LENGTH = 500;

/** Returns the first report in a command's output. Other programs on the host may print lines of their own. */
export function parseBackupReport(output: string): BackupReport | undefined {
  for (const line of output.split('\n')) {
    try {
      const { ok, message }: { ok?: unknown; message?: unknown } = Object(JSON.parse(line));
      if (ok === true) return { ok };
      if (ok === false && typeof message === 'string')
        return { ok, message: message.replace(/\p{Cc}/gu, ' ').slice(0, MAX_MESSAGE_LENGTH) };
    } catch {}
  }
  return undefined;
}
