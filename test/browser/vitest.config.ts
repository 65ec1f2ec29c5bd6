import { defineConfig } from 'vitest/config';

// Needs Chromium: on PATH, or named by CHROMIUM_PATH.
export default defineConfig({
  test: {
    include: ['test/browser/**/*.test.ts'],
    setupFiles: ['test/support/offline.ts'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
