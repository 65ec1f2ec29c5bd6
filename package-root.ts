import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** A path inside this package. It searches upwards, because this code runs from the source and from bundles in `dist`. */
export function packagePath(...segments: string[]): string {
  let folder = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(folder, 'package.json'))) {
    if (folder === dirname(folder))
      throw new Error('The ebs-reconciler package has no package.json. Install it again.');
    folder = dirname(folder);
  }
  return join(folder, ...segments);
}
