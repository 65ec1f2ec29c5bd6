import type { Instant } from '../../functions/core/util/time.js';
import type { Cloud } from '../model/cloud.js';
import type { Target } from './deployment.js';
import type { Caller } from './gateway.js';
import { Stack, type StackParts } from './stack.js';

async function runSchedules(stack: Stack): Promise<Stack> {
  for (const target of stack.deployment.schedules.flatMap(({ targets }) => targets)) await stack.invoke(target);
  return stack;
}

/** The sandbox's stacks. They come from one template, so they share their names and their schedules. */
export class Stacks {
  private readonly running: Stack[];
  private readonly deployed = new Map<string, Promise<Stack>>();
  private readonly ready = new Map<string, Promise<Stack>>();
  private env: Record<string, string> = {};
  private isStopped = false;

  constructor(
    readonly first: Stack,
    private readonly cloud: Cloud,
    private readonly parts: StackParts,
  ) {
    this.running = [first];
    for (const stacks of [this.deployed, this.ready]) stacks.set(cloud.config.region, Promise.resolve(first));
  }

  start(env: Record<string, string>): void {
    this.env = env;
    this.first.start(env);
  }

  stop(): void {
    this.isStopped = true;
    for (const stack of this.running) stack.stop();
  }

  /** Deploys the stack in the region, unless it is there already. */
  deployedIn(region: string): Promise<Stack> {
    const stack = this.deployed.get(region) ?? this.parts.activity.track(() => this.deploy(region));
    this.deployed.set(region, stack);
    return stack;
  }

  /** Like `deployedIn`, but a new stack first runs its schedules once, so that its audit has found the region's copies. */
  readyIn(region: string): Promise<Stack> {
    const stack = this.ready.get(region) ?? this.deployedIn(region).then(runSchedules);
    this.ready.set(region, stack);
    return stack;
  }

  invokeEverywhere(target: Target): void {
    for (const stack of this.running) void stack.invoke(target);
  }

  dropEvents(on: boolean): void {
    for (const { bus } of this.running) bus.isDropping = on;
  }

  async readDueTimes(): Promise<Instant[]> {
    return (await Promise.all(this.running.map((stack) => stack.readDueTimes()))).flat();
  }

  callerOf(accessKey: string): Caller | undefined {
    return this.running.map((stack) => stack.callerOf(accessKey)).find(Boolean);
  }

  private async deploy(region: string): Promise<Stack> {
    const stack = await Stack.create(this.cloud.region(region), this.parts);
    stack.bus.isDropping = this.first.bus.isDropping;
    stack.start(this.env);
    if (this.isStopped) stack.stop();
    this.running.push(stack);
    return stack;
  }
}
