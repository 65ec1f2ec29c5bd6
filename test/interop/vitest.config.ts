import { defineConfig } from 'vitest/config';

// Needs moto, cfn-lint, boto3, the AWS CLI and Node 24: on PATH, or where .ci/install-tools.sh puts them.
export default defineConfig({
  test: {
    include: ['test/interop/*.test.ts'],
    setupFiles: ['test/support/offline.ts'],
    fileParallelism: false,
    testTimeout: 400_000,
    hookTimeout: 400_000,
  },
});
