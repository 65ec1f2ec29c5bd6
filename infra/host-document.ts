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

/** Checking a large filesystem takes hours. A copy takes longer still, so it runs outside the SSM command. */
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

/** main.sh runs the program, and the other scripts only define functions. So main.sh comes last. */
function readScripts(): string[] {
  const source = packagePath('functions', 'host');
  const folder = existsSync(source) ? source : packagePath('dist', 'host');
  const names = readdirSync(folder).filter((name) => name.endsWith('.sh') && name !== 'sample.sh');
  names.sort((a, b) => Number(a === ENTRY) - Number(b === ENTRY) || (a < b ? -1 : 1));
  return names.map((name) => readFileSync(join(folder, name), 'utf8'));
}

/** Gives the scripts the same constants that the API validates with, so that the two cannot drift apart. */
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

/** The Bash program without its comments and indentation, because SSM limits a document to 64 KB. */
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

/** These checks are plain sh and run first, because an old Bash might not even parse the program. */
const VERSION_CHECKS = [
  `[ -n "$SSM_sequence" ] || ${tooOld(`The SSM agent is too old to pass parameters safely. Update the agent to ${MIN_AGENT_VERSION} or later.`)}`,
  `bash -c '((BASH_VERSINFO[0] >= 5))' || ${tooOld('The host scripts need Bash 5 or later, and this host has an older one or none. Use a newer image, such as Amazon Linux 2023.')}`,
];

/**
 * The SSM document that changes hosts. No parameter's value is ever pasted into the script's text: the agent passes
 * each value as the environment variable `SSM_<name>`.
 */
export function hostDocumentContent(): HostDocument {
  const parameters = Object.entries(PARAMETER_PATTERNS).map(([name, allowedPattern]) => {
    const fallback = REQUIRED_PARAMETERS.includes(name as ParameterName) ? {} : { default: ABSENT };
    return [name, { type: 'String', interpolationType: 'ENV_VAR', allowedPattern, ...fallback }];
  });
  // The agent runs this command with sh. We pass the program to Bash as an argument, because a here-document needs a
  // temporary file, and the disk may be full.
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
