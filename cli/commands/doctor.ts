import type { Context } from '../context.js';
import { checkDeployment } from '../doctor/deployment.js';
import type { Finding } from '../doctor/finding.js';
import { checkHosts } from '../doctor/hosts.js';
import type { Cell } from '../output.js';

const MARKS: Record<Finding['level'], Cell> = {
  ok: { text: 'ok', colour: 'green' },
  warning: { text: 'warning', colour: 'yellow' },
  problem: { text: 'problem', colour: 'red' },
};

export async function run(_options: object, context: Context): Promise<number> {
  const { findings, volumes } = await checkDeployment(context);
  findings.push(...(await checkHosts(volumes, context)));
  context.out.table(
    findings.flatMap(({ level, subject, text, fix }): Cell[][] => [
      [MARKS[level], subject, text],
      ...(fix ? [['', '', fix]] : []),
    ]),
  );
  return findings.some(({ level }) => level === 'problem') ? 1 : 0;
}
