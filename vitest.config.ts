import { readdirSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { defineConfig, type TestProjectInlineConfiguration } from 'vitest/config';

type Options = TestProjectInlineConfiguration['test'];

const OFFLINE = 'test/support/offline.ts';
const QUICK = ['api', 'deletion', 'hosts', 'input', 'model', 'rules', 'volumes', 'worker'];

const testsIn = (folder: string) => `test/${folder}/**/*.test.ts`;

/** Each of these exists only when `--project` gives its exact name. */
const ON_REQUEST: Record<string, Options> = {
  // Repeats other projects, with the engine loaded once for all their files.
  quick: {
    include: QUICK.map(testsIn),
    isolate: false,
    maxWorkers: '100%',
    sequence: { groupOrder: 2 },
    setupFiles: [OFFLINE, 'test/support/shared-modules.ts'],
  },
  // Needs moto, cfn-lint, boto3, the AWS CLI and Node 24: on PATH, or where .ci/install-tools.sh puts them.
  interop: { fileParallelism: false, testTimeout: 400_000, hookTimeout: 400_000 },
  // Needs QEMU. A guest keeps one core busy. The cases share it, and one that timed out leaves it unfit for the next.
  host: { maxWorkers: 2, bail: 1, testTimeout: 1_500_000, hookTimeout: 600_000, sequence: { groupOrder: 1 } },
  // Needs Chromium: on PATH, or named by CHROMIUM_PATH.
  browser: {},
  // Needs git, and npm's registry: an install from git fetches what the build needs.
  package: { testTimeout: 600_000, hookTimeout: 900_000 },
  // Is billed to a real account, so it alone keeps the caller's credentials.
  aws: { setupFiles: [], testTimeout: 1_800_000, hookTimeout: 1_800_000 },
};

const { values } = parseArgs({ options: { project: { type: 'string', multiple: true } }, strict: false });
const isWanted = (name: string) => !(name in ON_REQUEST) || values.project?.includes(name);

/** Each folder of test/ is a project of the same name. */
const folders = readdirSync(new URL('test', import.meta.url), { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.test.ts'))
  .map((path) => path.replace(/[\\/].*/, ''));

const projectOf = (name: string): TestProjectInlineConfiguration => ({
  test: {
    name,
    include: [testsIn(name)],
    setupFiles: [OFFLINE],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    ...ON_REQUEST[name],
  },
});

export default defineConfig({ test: { projects: [...new Set(folders), 'quick'].filter(isWanted).map(projectOf) } });
