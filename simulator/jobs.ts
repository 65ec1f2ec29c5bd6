import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { build } from 'esbuild';
import type { Batch, BatchResult } from './job.js';
import { synthesizeTemplates } from './templates.js';

const SEEDS_A_BATCH = 50;

/** Bundles job.ts. The bundle runs several times faster than under tsx, which names every closure as it is created. */
async function bundleJob(): Promise<string> {
  const entry = fileURLToPath(new URL('job.ts', import.meta.url));
  const { outputFiles } = await build({ entryPoints: [entry], bundle: true, write: false, platform: 'node' });
  return outputFiles[0]?.text ?? '';
}

/** Shares the seeds among `jobs` threads. Stops early if `onBatch` returns false. */
export async function runSeeds(
  { from, count, ...filters }: Batch,
  jobs: number,
  onBatch: (result: BatchResult) => boolean,
): Promise<void> {
  const code = await bundleJob();
  const workerData = synthesizeTemplates();
  const end = from + count;
  let next = from;
  const work = async () => {
    const worker = new Worker(code, {
      eval: true,
      workerData,
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 96 },
    });
    while (next < end) {
      const batch = { from: next, count: Math.min(SEEDS_A_BATCH, end - next), ...filters };
      next += batch.count;
      worker.postMessage(batch);
      const [result] = await once(worker, 'message');
      if (!onBatch(result)) next = end;
    }
    await worker.terminate();
  };
  await Promise.all(Array.from({ length: jobs }, work));
}
