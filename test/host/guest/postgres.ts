import { setTimeout } from 'node:timers/promises';
import { vi } from 'vitest';
import { SECOND } from '../../../functions/core/util/time.js';
import { blocksOf } from '../../docs/pages.js';
import type { GuestCloud } from './guest-cloud.js';
import type { Guest } from './guest-disks.js';

const manifest = blocksOf('yaml').find(({ place }) => place.startsWith('README.md:'))?.code;
if (!manifest?.includes('name: pg-data')) throw new Error("The README's first manifest is no longer that of pg-data.");

/** The first manifest in the README, as it stands there. */
export const README_MANIFEST = manifest;
export const HOME = '/var/lib/postgresql';
export const SERVICE = 'postgresql@15-main';

/** Debian's `psql` is a wrapper in Perl, which is slow to start under emulation. */
export const PSQL =
  'cd /; setpriv --reuid postgres --regid postgres --clear-groups /usr/lib/postgresql/15/bin/psql -XAtq';
const ROWS_PER_CONNECTION = 25;

export const acceptsConnections = async ({ machine }: Guest): Promise<boolean> =>
  (await machine.run(`${PSQL} -c 'select 1'`)).status === 0;

/** Debian's unit counts as started while the server is still recovering from a crash. */
export const untilAccepting = (guest: Guest): Promise<boolean> =>
  vi.waitUntil(() => acceptsConnections(guest), { timeout: 300 * SECOND, interval: 2 * SECOND });

/** The volume that holds the running server's files, by the serial of its disk. The root disk has a serial too. */
export async function volumeInUse({ machine }: Guest): Promise<string> {
  const serial = await machine.sh(`pid=$(systemctl show -P MainPID ${SERVICE})
    disk=$(realpath /sys/dev/block/$(stat -L -c %Hd:%Ld /proc/$pid/cwd))
    cat $disk/device/serial || cat $disk/../device/serial`);
  return serial.replace('vol', 'vol-');
}

/**
 * Whether a server has ever run on the image's cluster, which a seed has since moved aside. A server rewrites files of
 * its cluster whenever it starts, and the image got its machine id after the package.
 */
export async function ranOnRootDisk({ machine }: Guest): Promise<boolean> {
  return (await machine.sh(`find ${HOME}.before-vol-*/15/main -type f -newer /etc/machine-id`)) !== '';
}

/** A client of whichever guest accepts it. It remembers, outside the guests, every row whose commit was acknowledged. */
export class Client {
  readonly acknowledged: number[] = [];
  private lastId = 0;
  private writing?: Promise<void>;
  private isStopping = false;

  constructor(private readonly cloud: GuestCloud) {}

  /** Commits rows one by one on one connection, and answers with how many were acknowledged. */
  async commit({ machine }: Guest, pauseSeconds = 0): Promise<number> {
    const ids = Array.from({ length: ROWS_PER_CONNECTION }, () => ++this.lastId);
    const inserts = ids.map(
      (id) => `do 'begin perform pg_sleep(${pauseSeconds}); end'; insert into rows values (${id}) returning id;`,
    );
    // A cluster on the wrong disk takes the rows just as well, and they are then missing at the end.
    const script = `${PSQL} -v ON_ERROR_STOP=1 <<'END'\ncreate table if not exists rows (id int primary key);\n${inserts.join('\n')}\nEND`;
    const { stdout } = await machine.run(script).catch(() => ({ stdout: '' }));
    const acknowledged = stdout.split('\n').filter(Boolean).map(Number);
    this.acknowledged.push(...acknowledged);
    return acknowledged.length;
  }

  keepWriting(): void {
    this.isStopping = false;
    this.writing = (async () => {
      while (!this.isStopping) {
        let rows = 0;
        for (const guest of this.cloud.guests.values()) rows += await this.commit(guest, 0.4);
        if (rows === 0) await setTimeout(3 * SECOND);
      }
    })();
  }

  async stopWriting(): Promise<void> {
    this.isStopping = true;
    await this.writing;
  }

  /** The acknowledged rows that this guest's server does not have. Throws if it does not answer. */
  async missingOn({ machine }: Guest): Promise<number[]> {
    const expected = [...this.acknowledged];
    const found = new Set((await machine.sh(`${PSQL} -c 'select id from rows'`)).split('\n').map(Number));
    return expected.filter((id) => !found.has(id));
  }
}
