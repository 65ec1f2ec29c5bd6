import { defineConfig } from 'vitest/config';

// Needs git, and npm's registry: an install from git fetches what the build needs.
export default defineConfig({
  test: {
    include: ['test/package/*.test.ts'],
    setupFiles: ['test/support/offline.ts'],
    testTimeout: 600_000,
    hookTimeout: 900_000,
  },
});
