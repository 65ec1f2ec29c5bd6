import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // These need programs beyond Node, or an AWS account. Each has its own script and config.
    exclude: ['test/interop/**', 'test/host/**', 'test/browser/**', 'test/package/**', 'test/aws/**'],
    setupFiles: ['test/support/offline.ts'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
