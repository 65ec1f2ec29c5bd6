import type { SeenVolume } from '../../functions/core/ebs/seen.js';
import { TAG } from '../../functions/core/ebs/tags.js';
import { assess, type DeploymentAnswer } from '../../functions/core/scan/finding.js';
import { reportOf } from '../../functions/core/scan/report.js';
import { DAY } from '../../functions/core/util/time.js';

export const NOW = Date.parse('2026-12-01T09:30:00Z');

let serial = 0;
// Odd multipliers are one-to-one modulo a power of two, so these look random and never repeat.
const nextId = () =>
  `vol-0${BigInt.asUintN(64, BigInt(++serial) * 0x9e3779b97f4a7c15n)
    .toString(16)
    .padStart(16, '0')}`;

export const volume = (fields: Partial<SeenVolume> = {}): SeenVolume => ({
  id: nextId(),
  state: 'available',
  zone: 'us-east-1a',
  type: 'gp3',
  sizeGiB: 100,
  encrypted: true,
  createdAt: NOW - 900 * DAY,
  multiAttach: false,
  attachments: [],
  tags: {},
  ...fields,
});

export const attachedTo = (instanceId): Partial<SeenVolume> => ({
  state: 'in-use',
  attachments: [{ instanceId, state: 'attached', attachedAt: NOW, deleteOnTermination: false }],
});

export const ourTags = (name, more = {}) => ({
  [TAG.deployment]: 'default',
  [TAG.name]: name,
  [TAG.uid]: `uid-${name}`,
  ...more,
});

export const claimTags = (cluster, namespace, claim) => ({
  [`kubernetes.io/cluster/${cluster}`]: 'owned',
  'kubernetes.io/created-for/pvc/namespace': namespace,
  'kubernetes.io/created-for/pvc/name': claim,
});

export const ABSENT: DeploymentAnswer = { name: 'default', state: 'absent' };
export const UNREACHABLE: DeploymentAnswer = { name: 'default', state: 'unreachable', message: 'Access denied.' };
export const answered = (entries = [], records = {}): DeploymentAnswer => ({
  name: 'default',
  state: 'answered',
  inventory: new Map(entries.map((entry) => [entry.volumeId, entry])),
  records: new Map(Object.entries(records)),
});

export const assessAll = (volumes, deployment = ABSENT) => volumes.map((each) => assess(each, 'us-east-1', deployment));

export const report = (volumes, deployment = ABSENT) =>
  reportOf([{ region: 'us-east-1', deployment, findings: assessAll(volumes, deployment) }], NOW);

/** Text that some reader would take for an instruction. */
export const AWKWARD_TEXT = [
  '</script><script>document.title="ran"</script>',
  '"><img src=x onerror="document.title=\'ran\'">',
  '<!--<script>',
  '=1+1',
  ' @SUM(A1)',
  'a;-2+3',
  '\u001b[2Jcleared\u009b31m',
  'two\n---\nkind: Pool\r\u0085\u2028',
  '\u202egnp.exe',
  'a,"b"',
  '__proto__',
];

/** A made-up account: who owns what, in shares of 100, and how much of it is attached. */
const TEAMS = [
  {
    share: 30,
    attached: 0.15,
    type: 'gp2',
    sizes: [50, 100, 200],
    tags: (n) => claimTags('prod', 'monitoring', `prometheus-${n}`),
  },
  {
    share: 8,
    attached: 0.9,
    type: 'gp3',
    sizes: [200, 500],
    tags: (n) => claimTags('prod', 'payments', `ledger-${n}`),
  },
  { share: 16, attached: 0.55, type: 'gp2', sizes: [8, 30, 250], tags: (n) => ({ Name: `build-agent-${n}` }) },
  { share: 14, attached: 0, type: 'gp2', sizes: [20, 100], tags: (n) => claimTags('staging-old', 'ci', `cache-${n}`) },
  {
    share: 3,
    attached: 0.8,
    type: 'gp2',
    sizes: [400, 1000],
    tags: (n) => ({ 'aws:cloudformation:stack-name': 'analytics', Name: `warehouse-${n}` }),
  },
  {
    share: 20,
    attached: 1,
    type: 'gp3',
    sizes: [40, 80],
    tags: () => ({ AmazonECSManaged: 'true', 'aws:ecs:clusterName': 'web' }),
  },
  { share: 9, attached: 0, type: 'gp3', sizes: [30, 60], tags: () => ({ 'awsbackup-restore-test': '' }) },
];

export function madeUpFleet(count: number): SeenVolume[] {
  const byShare = TEAMS.flatMap((team) => Array(team.share).fill(team));
  return Array.from({ length: count }, (_, n) => {
    const team = byShare[(n * 37) % 100];
    return volume({
      type: team.type,
      sizeGiB: team.sizes[Math.floor(n / 7) % team.sizes.length],
      zone: `us-east-1${'abc'[n % 3]}`,
      tags: team.tags(n),
      ...((n * 0.618) % 1 < team.attached && attachedTo(nextId().replace('vol', 'i'))),
    });
  });
}
