import { beforeEach, describe } from 'vitest';
import { backupCases } from './backup-cases.js';
import { modelBackups } from './model-backups.js';
import { ModelHost } from './model-host.js';
import { modelRootDisk } from './model-root-disk.js';
import { mountCases } from './mount-cases.js';
import { rootDiskCases } from './root-disk-cases.js';
import { shrinkCases } from './shrink-cases.js';

// test/host runs these same cases against the real scripts.
describe("the sandbox's model of a host", () => {
  const host = new ModelHost();
  beforeEach(() => host.reset());
  mountCases(host);
  shrinkCases(host);
  rootDiskCases(host, modelRootDisk(host));
  backupCases(host, modelBackups(host));
});
