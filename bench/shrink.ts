// Measures how long a shrink keeps the services stopped, compared with a plain stop, copy and verify. It runs in the
// QEMU guest of the host tests.
// Usage: tsx bench/shrink.ts [MiB of data, in files of 4 MiB] [ext4|xfs]
import type { FsType } from '../functions/core/host/protocol.js';
import { GuestHost } from '../test/host/guest/guest-host.js';
import { shrinkRequests } from '../test/host-document/host.js';

const FILE_MIB = 4;
const [dataMiB, fsType] = [Number(process.argv[2] ?? 2000), (process.argv[3] ?? 'ext4') as FsType];
if (!(Number.isInteger(dataMiB / (100 * FILE_MIB)) && dataMiB > 0 && ['ext4', 'xfs'].includes(fsType))) {
  throw new Error(`Usage: tsx bench/shrink.ts [MIB] [ext4|xfs], where MIB is a multiple of ${100 * FILE_MIB}.`);
}
const files = dataMiB / FILE_MIB;
const smallGiB = Math.ceil((1.3 * dataMiB) / 1024);

const host = new GuestHost();

async function seconds(work: () => Promise<unknown>): Promise<{ elapsed: number; cpu: number }> {
  const [start, startCpu] = [performance.now(), host.machine.cpuSeconds()];
  await work();
  return { elapsed: (performance.now() - start) / 1000, cpu: host.machine.cpuSeconds() - startCpu };
}

try {
  await host.start();
  const source = await host.attach({ sizeGiB: 2 * smallGiB });
  const [successor, plainTarget] = [await host.attach({ sizeGiB: smallGiB }), await host.attach({ sizeGiB: smallGiB })];
  const { copy, cutover } = shrinkRequests(source, successor);
  const service = host.newService();
  const mount = await host.mount(source, { fsType, services: [service] });
  const { path } = mount;
  const flush = 'sync; echo 3 >/proc/sys/vm/drop_caches';
  await host.sh(`head -c ${FILE_MIB}M /dev/urandom >/run/block
    for i in $(seq ${files}); do { echo $i; cat /run/block; } >${path}/$i; done; ${flush}`);

  const copySeconds = await seconds(() => host.finish(copy));
  await host.sh(`for i in $(seq 1 100 ${files}); do cat /run/block >${path}/$i; done; ${flush}`);
  const stoppedSeconds = await seconds(async () => {
    const report = await host.finish(cutover);
    if (!report.ok || report.stage !== 'verified') throw new Error(`The cutover ended as ${JSON.stringify(report)}.`);
    await host.unmount(source);
    await host.must({ ...mount, ...successor, format: 'never' });
  });

  // The baseline uses the same tools on the same data. It manages no systemd units, and its target is already
  // formatted.
  await host.on(plainTarget, `mkfs.${fsType} -q $disk; mkdir /srv/plain; mount $disk /srv/plain; ${flush}`);
  const plainSeconds = await seconds(() =>
    host.on(
      plainTarget,
      `systemctl stop ${service}
      rsync -aHAXS --numeric-ids ${path}/ /srv/plain/
      umount /srv/plain; mount $disk /srv/plain
      sums() { cd "$1" && find . -type f -print0 | sort -z | xargs -0 b2sum; }
      sums ${path} >/run/source.sums & sums /srv/plain >/run/target.sums; wait
      cmp /run/source.sums /run/target.sums
      systemctl start ${service}`,
    ),
  );

  console.log(`${dataMiB} MiB in ${files} files on ${fsType}; 1% of the files rewritten after the copy`);
  const row = (name: string, elapsed: number, cpu: number) =>
    console.log(name.padEnd(40) + [elapsed, cpu].map((figure) => figure.toFixed(2).padStart(10)).join(''));
  console.log(`${''.padEnd(40)}   elapsed  QEMU CPU`);
  row('copy and verify, services running (s)', copySeconds.elapsed, copySeconds.cpu);
  row('cutover to mount, services stopped (s)', stoppedSeconds.elapsed, stoppedSeconds.cpu);
  row('plain stop, copy and verify (s)', plainSeconds.elapsed, plainSeconds.cpu);
  row(
    'stopped, as a share of plain',
    stoppedSeconds.elapsed / plainSeconds.elapsed,
    stoppedSeconds.cpu / plainSeconds.cpu,
  );
} finally {
  await host.machine.stop();
}
