import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { fromSampleParameters, sampleIn, toSampleParameters } from '../../functions/core/host/sampling.js';
import { DAY, MINUTE } from '../../functions/core/util/time.js';
import { hostDocumentContent } from '../../infra/host-document.js';
import { sampleDocumentContent } from '../../infra/sample-document.js';
import { done, served } from '../support/served.js';

const VOLUME = 'vol-0a1b2c3d4e5f60718';
const [MIB, BLOCK, RETENTION_HOURS] = [2 ** 20, 4096, 336];
const [step] = sampleDocumentContent().mainSteps;
const scriptOf = (document) => `${document.mainSteps[0].inputs.runCommand.join('\n')}\n`;
const script = scriptOf(sampleDocumentContent());

/** A folder laid out as the SSM agent lays out its own. `leave` writes what the agent writes for one command. */
function agentFolder() {
  const home = mkdtempSync(join(tmpdir(), 'sample-document-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const orchestration = join(home, 'document', 'orchestration');
  const leave = (commandId, stepName, ageMs) => {
    const folder = join(orchestration, commandId, 'awsrunShellScript', stepName);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, '_script.sh'), script, { mode: 0o700 });
    const at = new Date(Date.now() - ageMs);
    utimesSync(folder, at, at);
    return join(folder, '_script.sh');
  };
  return { leave, commands: () => readdirSync(orchestration).sort() };
}

const run = (path, variables = { SSM_volumes: `${VOLUME}:/dev/xvddx:db` }) =>
  spawnSync('sh', ['-c', path], { env: { PATH: process.env.PATH, ...variables }, encoding: 'utf8' });

describe("what the SSM agent keeps on a host's root disk", () => {
  /** The scripts of two hours' commands to a host whose volume has autoGrow. */
  async function scriptsOfTwoHours() {
    const { world } = await served({ autoGrow: { max: '1Ti' } });
    const before = done(world, 'SendCommand').length;
    await world.advance('2h');
    const hostScript = scriptOf(hostDocumentContent());
    const commands = done(world, 'SendCommand').slice(before);
    expect(commands.length).toBeGreaterThanOrEqual(60);
    return commands.map(({ input }) => (input.DocumentName.endsWith('-sample') ? script : hostScript));
  }

  it('is under 20 MiB of scripts in 336 hours, even if nothing is removed', async () => {
    const bytes = Buffer.byteLength((await scriptsOfTwoHours()).join(''));
    expect((bytes / 2) * RETENTION_HOURS).toBeLessThan(20 * MIB);
  });

  it('is under 1 MiB in whole blocks, since the script removes the folders of its earlier runs', () => {
    const { leave, commands } = agentFolder();
    for (let minutes = 2; minutes <= 240; minutes += 2) leave(`sample-${minutes}`, step.name, minutes * MINUTE);
    run(leave('now', step.name, 0));
    // Three folders, the script, and up to four files of output.
    expect(commands().length * 8 * BLOCK).toBeLessThan(MIB);
    expect(commands()).toEqual(expect.arrayContaining(['now', 'sample-2', 'sample-28']));
  });

  it("still includes every other document's commands", () => {
    const { leave, commands } = agentFolder();
    leave('mount', hostDocumentContent().mainSteps[0].name, 9 * DAY);
    leave('theirs', '0.awsrunShellScript', 9 * DAY);
    leave('sample', step.name, 9 * DAY);
    run(leave('now', step.name, 0));
    expect(commands()).toEqual(['mount', 'now', 'theirs']);
  });

  it('is left alone by a script that the agent has put somewhere else', () => {
    const { leave, commands } = agentFolder();
    leave('sample', step.name, 9 * DAY);
    expect(run(leave('now', 'elsewhere', 0)).stdout).toBe('end\n');
    expect(commands()).toEqual(['now', 'sample']);
  });
});

describe('the script', () => {
  it('says that a volume which the host has not got is not mounted', () => {
    const { status, stdout, stderr } = run(agentFolder().leave('now', step.name, 0));
    expect([status, stderr, sampleIn(stdout, VOLUME)]).toEqual([0, '', null]);
  });

  it('R20: fails, and shows no absence, under an agent that sets no variables', () => {
    const { status, stdout, stderr } = run(agentFolder().leave('now', step.name, 0), {});
    expect(status).not.toBe(0);
    expect([stderr, sampleIn(stdout, VOLUME)]).toEqual([expect.stringContaining('Update the SSM agent'), undefined]);
  });
});

describe('its parameters', () => {
  it('carry volumes with and without services', () => {
    const volumes = [
      { volumeId: VOLUME, device: '/dev/sdf', services: ['postgresql@15-main', 'db.socket'] },
      { volumeId: 'vol-0badcafe', device: 'xvdg', services: [] },
    ];
    expect(fromSampleParameters(toSampleParameters(volumes))).toEqual(volumes);
  });

  it.each(['a b', '-H', '*', '$(true)', 'a;b'])('refuse the service %s', (service) => {
    const parameters = toSampleParameters([{ volumeId: VOLUME, device: '/dev/sdf', services: [service] }]);
    expect(() => fromSampleParameters(parameters)).toThrow('does not allow');
  });
});

describe('its output', () => {
  const mount = `mount ${VOLUME} xfs / 4096 1000 600 500 80 30`;

  it('gives the largest filesystem of a volume', () => {
    expect(sampleIn(`mount ${VOLUME} vfat /boot/efi 512 100 90 90 0 0\n${mount}\nend\n`, VOLUME)).toEqual({
      paths: ['/boot/efi', '/'],
      deadServices: [],
      filesystem: {
        fsType: 'xfs',
        sizeBytes: 4_096_000,
        usedBytes: 1_638_400,
        availableBytes: 2_048_000,
        inodes: 80,
        usedInodes: 50,
      },
    });
  });

  it('tells nothing of a mount that could not be measured', () => {
    expect(sampleIn(`mount ${VOLUME} xfs /data \nend\n`, VOLUME)).toBeUndefined();
  });

  it.each([
    ['Type=notify ActiveState=active SubState=running Job= TriggeredBy=', false],
    ['Type=notify ActiveState=activating SubState=start Job=71 TriggeredBy=', false],
    ['Type=simple ActiveState=inactive SubState=dead Job=71 TriggeredBy=', false],
    ['Type=oneshot ActiveState=inactive SubState=dead Job= TriggeredBy=', false],
    ['Type=simple ActiveState=inactive SubState=dead Job= TriggeredBy=db.socket', false],
    ['Type=simple ActiveState=inactive SubState=dead Job= TriggeredBy=', true],
    ['Type=simple ActiveState=failed SubState=failed Job= TriggeredBy=', true],
    ['Type=simple ActiveState=activating SubState=auto-restart Job= TriggeredBy=', true],
    ['Type=oneshot ActiveState=active SubState=exited Job= TriggeredBy= FailedPart=yes', true],
  ])('takes a service with %s for dead: %s', (properties, isDead) => {
    const { deadServices } = sampleIn(`${mount}\nservice ${VOLUME} db ${properties} \nend\n`, VOLUME);
    expect(deadServices).toEqual(isDead ? ['db'] : []);
  });
});
