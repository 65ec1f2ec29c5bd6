import { afterEach } from 'vitest';
import { expectNoBugs } from './world.js';

// Without isolation world.ts is loaded once, so its own hook reaches only the first file.
afterEach(expectNoBugs);
