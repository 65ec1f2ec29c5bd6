// Records what has been added to the public surface. It never removes a line. Run `npm run build` first.
import { writeFileSync } from 'node:fs';
import { currentSurface, recordedSurface, SURFACE_FILE } from './surface.js';

const lines = new Set([...recordedSurface(), ...currentSurface()]);
writeFileSync(SURFACE_FILE, `${[...lines].sort().join('\n')}\n`);
