import { afterAll, afterEach, beforeAll, describe } from 'vitest';
import { backupCases } from '../host-document/backup-cases.js';
import { freezeCases } from './freeze-cases.js';
import { GuestBackups } from './guest/backups.js';
import { GuestHost } from './guest/guest-host.js';

const host = new GuestHost();
const backups = new GuestBackups(host);
beforeAll(async () => {
  await host.start();
  await backups.install();
});
afterEach(() => host.clear());
afterAll(() => host.machine.stop());

describe('as the model does', () => backupCases(host, backups));
describe('on a real kernel', () => freezeCases(host, backups));
