import { USD } from './assumptions.js';
import type { Usage } from './meter.js';

/** In US dollars. */
export function billFor(usage: Usage): { lambda: number; dynamoDb: number; eventsAndLogs: number; total: number } {
  const lambda = usage.invocations * USD.lambdaRequest + usage.gbSeconds * USD.lambdaGBSecond;
  const dynamoDb = usage.readUnits * USD.readUnit + usage.writeUnits * USD.writeUnit;
  const eventsAndLogs = usage.events * USD.event + (usage.logBytes / 2 ** 30) * USD.logGB;
  return { lambda, dynamoDb, eventsAndLogs, total: lambda + dynamoDb + eventsAndLogs };
}
