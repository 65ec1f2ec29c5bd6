import type { HostReport, HostRequest } from '../../../functions/core/host/protocol.js';
import { parseReports } from '../../../functions/core/host/reports.js';
import type { GuestHost } from './guest-host.js';

/** Puts a wrapper ahead of the tools on the scripts' PATH. It runs the real tool, and after that `then`, in Bash. */
export async function after(host: Pick<GuestHost, 'sh'>, tools: string[], then: string): Promise<void> {
  // Only the scripts set LC_ALL, so the tests' own commands pass through.
  const wrapper = `#!/bin/bash
    PATH=/usr/sbin:/usr/bin
    "\${0##*/}" "$@"
    status=$?
    [[ $LC_ALL ]] || exit $status
    ${then}
    exit $status`;
  await host.sh(`cat >/run/wrapper <<'END'\n${wrapper}\nEND
    for tool in ${tools.join(' ')}; do install /run/wrapper /usr/local/sbin/$tool; done`);
}

/** What mkfs leaves when it dies just before its last write: XFS's "in progress" flag, or no ext4 superblock. */
const UNFINISH = `case $0 in
  *mkfs.xfs) printf '\\1' | dd of="\${!#}" bs=1 seek=126 conv=fsync status=none ;;
  *mkfs.ext4) dd if=/dev/zero of="\${!#}" bs=4096 count=1 conv=fsync status=none ;;
esac`;

/** Kills the script or job, with all its processes, the first time that it runs each distinct command of these tools. */
export async function killAfterEach(host: GuestHost, tools: string[]): Promise<void> {
  await host.sh(': >/run/kills');
  await after(
    host,
    tools,
    `step="\${0##*/} $1 \${!#}"
    [[ $(</run/kills) != *"$step;"* ]] || exit $status
    echo "$step;" >>/run/kills
    ${UNFINISH}
    kill -KILL 0`,
  );
}

export async function kills(host: GuestHost): Promise<string> {
  return host.sh('cat /run/kills');
}

/** Sends the same command again for as long as it dies without a report. */
export async function sendUntilAnswered(host: GuestHost, request: HostRequest): Promise<HostReport> {
  const command = `setsid -w ${host.command(request)}`;
  for (let attempt = 0; attempt < 30; attempt++) {
    const [report] = parseReports((await host.machine.run(command)).stdout);
    if (report) return report;
  }
  throw new Error(`${request.operation} never got to its end.`);
}
