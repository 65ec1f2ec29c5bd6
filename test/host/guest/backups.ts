import { toBackupParameters } from '../../../functions/core/host/backup-parameters.js';
import type { BackupReport, BackupRequest } from '../../../functions/core/host/backup-protocol.js';
import { HOUR } from '../../../functions/core/util/time.js';
import type { Backups, FreezeRequest } from '../../host-document/backup-cases.js';
import type { Volume } from '../../host-document/host.js';
import type { GuestHost } from './guest-host.js';
import { backupInvocation, INSTALL_BACKUP_DOCUMENT } from './ssm.js';

/** Each instance of these templates adds its name to /var/runs. */
const TEMPLATES = {
  succeeds: 'Type=oneshot\nExecStart=/bin/sh -c "echo %n >>/var/runs"',
  fails: 'Type=oneshot\nExecStart=/bin/sh -c "echo %n >>/var/runs; echo 3 rows are missing; exit 1"',
};

export const jobOf = ({ operation, runId }: BackupRequest): string => `ebs-reconciler-${operation}-${runId}.service`;

/** The backup document in a guest. */
export class GuestBackups implements Backups {
  private units = 0;

  constructor(private readonly host: GuestHost) {}

  async install(): Promise<void> {
    for (const [name, lines] of Object.entries(TEMPLATES)) await this.writeUnit(`${name}@`, `[Service]\n${lines}`);
    await this.host.sh(`: >/var/runs; ${INSTALL_BACKUP_DOCUMENT}`);
  }

  /** systemd loads a new unit when it is first named, with no reload. */
  async writeUnit(name: string, text: string): Promise<string> {
    await this.host.sh(`cat >/etc/systemd/system/${name}.service <<'END'\n${text}\nEND`);
    return `${name}.service`;
  }

  command = (request: BackupRequest, deadline = this.host.now() + HOUR): string =>
    backupInvocation(toBackupParameters(request, deadline));

  send = (request: BackupRequest, deadline?: number): Promise<BackupReport> =>
    this.report(this.command(request, deadline));

  /** Throws unless the command prints one line of JSON and nothing else. */
  async report(command: string): Promise<BackupReport> {
    const { status, stdout, stderr } = await this.host.machine.run(command);
    if (status !== 0 || stderr || stdout.includes('script failed at'))
      throw new Error(`The document exited with ${status}, and printed: ${stdout}${stderr}`);
    return JSON.parse(stdout);
  }

  /** The kernel refuses to freeze a filesystem twice. Unlike a write, this test never blocks. */
  isFrozen = async (volume: Volume): Promise<boolean> =>
    (await this.host.on(volume, `if fsfreeze -f "\${path:?}" 2>&1; then fsfreeze -u "$path"; fi`)).includes('busy');

  async thawByHand(volume: Volume): Promise<void> {
    await this.host.on(volume, 'fsfreeze -u "$path"');
  }

  /** Reloads systemd meanwhile, as our other commands do, because a reload restarts the countdown of a systemd timer. */
  async outlast(request: FreezeRequest): Promise<void> {
    await this.host.sh('systemctl daemon-reload');
    await this.untilEnded(request, request.timeoutSeconds + 20);
  }

  /** Gives up silently, and leaves it to the case to find the filesystem frozen. */
  async untilEnded({ operation, runId }: BackupRequest, seconds = 60): Promise<void> {
    const folder = `/run/ebs-reconciler/backups/${operation}-${runId}`;
    await this.host.machine.run(`timeout ${seconds} sh -c 'while [ -d ${folder} ]; do sleep 0.3; done'`);
  }

  newUnit = async (kind: Parameters<Backups['newUnit']>[0]): Promise<string> => {
    const unit = `${kind === 'active' ? 'app' : kind}@unit${++this.units}.service`;
    if (kind === 'active') await this.host.sh(`systemctl start ${unit}`);
    return unit;
  };

  timesRun = async (unit: string): Promise<number> =>
    (await this.host.sh('cat /var/runs')).split('\n').filter((line) => line === unit).length;
}
