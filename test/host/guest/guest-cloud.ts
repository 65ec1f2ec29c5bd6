// The whole product against real kernels: a sandbox whose instances are QEMU guests. AttachVolume plugs in an NVMe disk,
// SendCommand runs the synthesized document that the command names, and CreateSnapshot copies the disk's image.
//
//   const cloud = await GuestCloud.start();
//   const host = await cloud.launch({ group: 'postgres' });
//   await cloud.ebsctl('apply -f -', manifest);
//   await cloud.until('pg-data', { phase: 'Ready' });
//   await host.machine.sh('findmnt /var/lib/postgresql');
import { setTimeout } from 'node:timers/promises';
import { hostTag } from '../../../functions/core/ebs/tags.js';
import { type Instant, MINUTE, SECOND } from '../../../functions/core/util/time.js';
import type { HostDocument } from '../../../infra/host-document.js';
import { type Sandbox, startSandbox } from '../../../sandbox/index.js';
import type { RealAgent } from '../../../sandbox/model/hosts/records.js';
import { readBuiltTemplate } from '../../../sandbox/wire/deployment.js';
import type { Template } from '../../../sandbox/wire/template.js';
import { runBuilt } from '../../e2e/ebsctl.js';
import { type Guest, GuestDisks } from './guest-disks.js';
import { Machine } from './machine.js';
import { commandScript } from './ssm.js';

export interface Launch {
  group?: string;
  /** For cloud-init. Left out, cloud-init does not run. */
  userData?: string;
  /** Lets its volumes grow while they are attached. See nvme-target.ts. */
  elastic?: boolean;
}

const FOLLOW_EVERY_MS = 100;
const PATIENCE_MS = 20 * MINUTE;
/** This stage of cloud-init sets up APT and the locale, which takes half a minute and does not concern the services. */
const MASKED = ['cloud-config.service'];

/** Commands carry a deadline, and an advance makes the sandbox's clock jump, or stand still while a command runs. */
function followClock(now: Instant): string {
  const seconds = Math.floor(now / SECOND);
  return `ahead=$(($(date +%s) - ${seconds})); [ $ahead -ge -5 ] && [ $ahead -le 60 ] || date -s @${seconds} >/dev/null`;
}

export class GuestCloud {
  /** By instance id, until they are terminated. */
  readonly guests = new Map<string, Guest>();
  readonly disks: GuestDisks;
  /** Every command and its result, for the message of a test that fails. */
  private readonly transcript: string[] = [];
  private readonly machines: Machine[] = [];
  private queue: Promise<unknown> = Promise.resolve();
  private failure?: unknown;
  private isStopped = false;

  static async start(): Promise<GuestCloud> {
    const template = await readBuiltTemplate();
    // The model's snapshots take over a minute, which here is real time.
    return new GuestCloud(await startSandbox({ template, model: { latencies: { snapshot: 5 * SECOND } } }), template);
  }

  private constructor(
    readonly sandbox: Sandbox,
    private readonly template: Template,
  ) {
    this.disks = new GuestDisks(sandbox.cloud, this.guests);
    // A snapshot is of the moment before its call returns, which a caller that froze the filesystem relies on.
    sandbox.intercept(({ action }) =>
      action.startsWith('CreateSnapshot') ? { beforeReply: () => this.followEc2() } : undefined,
    );
    void this.keepFollowingEc2();
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    for (const machine of this.machines) await machine.stop();
    await this.queue;
    await this.sandbox.close();
    this.disks.images.discardAll();
  }

  /** Runs the built command, and answers with what it printed. Throws unless it succeeds. */
  async ebsctl(line: string, input?: string): Promise<string> {
    const { code, stdout, stderr } = await runBuilt(line, this.sandbox.env, input);
    if (code !== 0) throw this.explain(`ebsctl ${line} ended with ${code}: ${stdout}${stderr}`);
    return stdout;
  }

  async status(name: string) {
    return JSON.parse(await this.ebsctl(`get ${name} -o json`)).status;
  }

  /** Waits in real time for a status that has these fields, or that passes this test. */
  async until(name: string, wanted: Record<string, unknown> | ((status) => unknown)) {
    const holds =
      typeof wanted === 'function'
        ? wanted
        : (status) => Object.entries(wanted).every(([field, value]) => status[field] === value);
    for (const giveUpAt = Date.now() + PATIENCE_MS; ; await setTimeout(5 * SECOND)) {
      if (this.failure) throw this.failure;
      const status = await this.status(name);
      if (holds(status)) return status;
      if (status.phase === 'Failed' || status.reason === 'InternalError' || Date.now() > giveUpAt)
        throw this.explain(
          `${name} did not get to ${JSON.stringify(wanted) ?? wanted}: ${JSON.stringify(status, null, 2)}`,
        );
    }
  }

  /**
   * A new instance from the image. EC2 shows it only once it has booted, so whatever the image starts by itself has
   * started before our first command. That is the latest that we can be, and the same in every run.
   */
  async launch({ group, userData, elastic = false }: Launch = {}): Promise<Guest> {
    const machine = new Machine({ images: this.disks.images, userData, masked: MASKED });
    this.machines.push(machine);
    await this.boot(machine);
    const { ec2, hosts } = this.sandbox.cloud;
    const instanceId = ec2.launch({ group, tags: { [hostTag('default')]: 'true' } });
    const guest = { instanceId, machine, elastic };
    hosts.host(instanceId).realAgent = (command) => this.sandbox.holdClockFor(() => this.runCommand(guest, command));
    this.guests.set(instanceId, guest);
    return guest;
  }

  /** The instance still shows as running, until `powerOn` or `terminate`. */
  cutPower({ instanceId, machine }: Guest): Promise<void> {
    this.sandbox.cloud.hosts.setHung(instanceId, true);
    return this.inTurn(() => machine.cutPower());
  }

  async powerOn({ instanceId, machine }: Guest): Promise<void> {
    await this.inTurn(() => this.boot(machine));
    this.sandbox.cloud.hosts.setHung(instanceId, false);
  }

  /** A guest that has power shuts down cleanly first. */
  terminate({ instanceId, machine }: Guest): Promise<void> {
    return this.inTurn(async () => {
      await machine.shutDown();
      await machine.stop();
      this.guests.delete(instanceId);
      this.sandbox.cloud.ec2.terminate(instanceId);
    });
  }

  /** Returns once the images and disks are as EC2 says. That also happens by itself, within a moment. */
  followEc2(): Promise<void> {
    return this.inTurn(() => this.disks.follow());
  }

  private async keepFollowingEc2(): Promise<void> {
    try {
      for (; !this.isStopped; await setTimeout(FOLLOW_EVERY_MS)) await this.followEc2();
    } catch (error) {
      this.failure ??= error;
    }
  }

  /** Hardware changes one thing at a time. */
  private inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.queue.then(work);
    this.queue = done.catch(() => {});
    return done;
  }

  private async boot(machine: Machine): Promise<void> {
    await machine.start();
    await machine.run('systemctl is-system-running --wait');
  }

  private async runCommand({ instanceId, machine }: Guest, command: Parameters<RealAgent>[0]): ReturnType<RealAgent> {
    const { documentName, parameters } = command;
    const sentAt = Date.now();
    const note = (result: string) => {
      const line = `${new Date(sentAt).toISOString()} ${instanceId} ${parameters.operation ?? documentName}, ${Math.round((Date.now() - sentAt) / SECOND)} s: ${result}`;
      this.transcript.push(line);
      if (process.env.HOST_GUEST_TRACE) process.stderr.write(`${line}\n`);
    };
    try {
      const script = commandScript(instanceId, this.documentNamed(documentName), parameters);
      const result = await machine.run(`${followClock(this.sandbox.now())}\n${script}`);
      note(`${result.stdout}${result.stderr}`.trim());
      return result;
    } catch (error) {
      note(String(error));
      if (machine.isUp) this.failure ??= error;
      return undefined;
    }
  }

  private documentNamed(name: string): HostDocument {
    const document = Object.values(this.template.Resources).find(
      ({ Type, Properties }) => Type === 'AWS::SSM::Document' && Properties?.Name === name,
    );
    if (!document) throw new Error(`The template has no SSM document named ${name}.`);
    return document.Properties?.Content as HostDocument;
  }

  private explain(message: string): Error {
    return new Error(`${message}\nThe last commands:\n${this.transcript.slice(-20).join('\n')}`, {
      cause: this.failure,
    });
  }
}
