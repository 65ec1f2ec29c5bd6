import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  ABSENT,
  PARAMETER_PATTERNS,
  type ParameterName,
  REQUIRED_PARAMETERS,
  SYSTEM_DIRECTORIES,
  SYSTEM_TREES,
} from '../functions/core/host/parameters.js';
import { ANY_VOLUME, MIN_AGENT_VERSION } from '../functions/core/host/protocol.js';
import { packagePath } from '../package-root.js';

/** Checking a large filesystem takes hours. Copies take longer still, and so run outside the command. */
const TIMEOUT_SECONDS = 12 * 60 * 60;
const ENTRY = 'main.sh';

export interface HostDocument {
  schemaVersion: '2.2';
  description: string;
  parameters: Record<
    string,
    { type: 'String'; interpolationType: 'ENV_VAR'; allowedPattern: string; default?: string }
  >;
  mainSteps: [{ action: string; name: string; inputs: { timeoutSeconds: string; runCommand: string[] } }];
}

/** The scripts only define functions, but for the entry, which therefore comes last. */
function readScripts(): string[] {
  const source = packagePath('functions', 'host');
  const folder = existsSync(source) ? source : packagePath('dist', 'host');
  const names = readdirSync(folder).filter((name) => name.endsWith('.sh') && name !== 'sample.sh');
  names.sort((a, b) => Number(a === ENTRY) - Number(b === ENTRY) || (a < b ? -1 : 1));
  return names.map((name) => readFileSync(join(folder, name), 'utf8'));
}

/** What the scripts share with the API's validation, so that the two cannot drift apart. */
function constants(): string[] {
  return [
    'declare -A PATTERNS=(',
    ...Object.entries(PARAMETER_PATTERNS).map(([name, pattern]) => `[${name}]='${pattern}'`),
    ')',
    `SYSTEM_DIRECTORIES=(${SYSTEM_DIRECTORIES.join(' ')})`,
    `SYSTEM_TREES=(${SYSTEM_TREES.join(' ')})`,
  ];
}

/** The Bash program, with its comments. */
export const hostSource = (): string => [...constants(), ...readScripts()].join('\n');

/** The same, less comments and indentation: SSM allows a document 64 KB. */
function hostProgram(): string {
  const lines = hostSource()
    .split('\n')
    .map((line) => line.trim());
  const program = lines.filter((line) => line !== '' && !line.startsWith('#')).join('\n');
  if (program.includes('{{')) throw new Error('A host script contains "{{", which SSM would take for a parameter.');
  return program;
}

function tooOld(message: string): string {
  const report = JSON.stringify({ volumeId: ANY_VOLUME, ok: false, reason: 'HostTooOld', message });
  return `{ echo '${report}'; echo '${message}' >&2; exit 1; }`;
}

/** In plain sh, ahead of a program that an old Bash might not even parse. */
const VERSION_CHECKS = [
  `[ -n "$SSM_sequence" ] || ${tooOld(`The SSM agent is too old to pass parameters safely. Update the agent to ${MIN_AGENT_VERSION} or later.`)}`,
  `bash -c '((BASH_VERSINFO[0] >= 5))' || ${tooOld('The host scripts need Bash 5 or later, and this host has an older one or none. Use a newer image, such as Amazon Linux 2023.')}`,
];

/** The one SSM document. No value is ever pasted into its text: the agent passes each as `SSM_<name>`. */
export function hostDocumentContent(): HostDocument {
  const parameters = Object.entries(PARAMETER_PATTERNS).map(([name, allowedPattern]) => {
    const fallback = REQUIRED_PARAMETERS.includes(name as ParameterName) ? {} : { default: ABSENT };
    return [name, { type: 'String', interpolationType: 'ENV_VAR', allowedPattern, ...fallback }];
  });
  // The agent runs this with sh. Bash gets an argument, since a here-document needs a file, and the disk may be full.
  const runCommand = [
    ...VERSION_CHECKS,
    `program='${hostProgram().replaceAll("'", `'\\''`)}'`,
    'exec bash -O extglob -c "$program" ebs-reconciler',
  ];
  return {
    schemaVersion: '2.2',
    description: 'Formats, mounts, unmounts, grows, measures and copies the volumes of ebs-reconciler.',
    parameters: Object.fromEntries(parameters),
    mainSteps: [
      { action: 'aws:runShellScript', name: 'run', inputs: { timeoutSeconds: String(TIMEOUT_SECONDS), runCommand } },
    ],
  };
}
