import type { Command, Invocation, RealAgent } from './hosts/records.js';
import type { World } from './world.js';

/** SSM cuts what a command printed to these lengths. */
const MAX_OUTPUT_LENGTH = 24_000;
const MAX_ERROR_LENGTH = 8000;

/**
 * Runs a command on a real machine, and reports the result to `finish`. If the machine loses power, SSM gets no result,
 * so the command stays `InProgress`.
 */
export async function runOnRealAgent(
  world: World,
  agent: RealAgent,
  command: Command,
  finish: (result: Partial<Invocation>) => void,
): Promise<void> {
  const result = await agent(command);
  if (!result) return;
  const status = result.status === 0 ? 'Success' : 'Failed';
  const output = result.stdout.slice(0, MAX_OUTPUT_LENGTH);
  const errorOutput = result.stderr.slice(0, MAX_ERROR_LENGTH);
  world.act(command.sentBy, () => finish({ status, details: status, output, errorOutput, endedAt: world.now }));
}
