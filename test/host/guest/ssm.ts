import { randomUUID } from 'node:crypto';
import { backupDocumentContent } from '../../../infra/backup-document.js';
import { type HostDocument, hostDocumentContent } from '../../../infra/host-document.js';

const document = hostDocumentContent();
const quote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

const scriptOf = ({ mainSteps }: HostDocument): string => mainSteps[0].inputs.runCommand.join('\n');

/** The document's script, as the agent writes it to a file. */
export const DOCUMENT_SCRIPT = scriptOf(document);
export const DOCUMENT_PATH = '/usr/local/lib/document.sh';
export const INSTALL_DOCUMENT = `printf '%s\\n' ${quote(DOCUMENT_SCRIPT)} >${DOCUMENT_PATH}; sync`;

/** Each parameter as the agent passes it, with defaults filled in. */
const variablesOf = (content: HostDocument, parameters: Record<string, string[]>): string =>
  Object.entries(content.parameters)
    .map(([name, parameter]) => `SSM_${name}=${quote(parameters[name]?.[0] ?? parameter.default ?? '')}`)
    .join(' ');

/** The shell command that runs the installed document as the agent does. It leaves the patterns to the script. */
export const invocation = (parameters: Record<string, string[]>): string =>
  `env ${variablesOf(document, parameters)} sh ${DOCUMENT_PATH}`;

const backupDocument = backupDocumentContent();
export const BACKUP_DOCUMENT_PATH = '/usr/local/lib/backup-document.sh';
export const INSTALL_BACKUP_DOCUMENT = `printf '%s\\n' ${quote(scriptOf(backupDocument))} >${BACKUP_DOCUMENT_PATH}; sync`;

export const backupInvocation = (parameters: Record<string, string[]>): string =>
  `env ${variablesOf(backupDocument, parameters)} sh ${BACKUP_DOCUMENT_PATH}`;

/** The agent writes each command's script into a folder of its own below this one, and leaves it there. */
export const commandsFolder = (instanceId: string): string =>
  `/var/lib/amazon/ssm/${instanceId}/document/orchestration`;

/** A script that runs any document as the agent does. Throws on parameters that SSM would refuse. */
export function commandScript(instanceId: string, content: HostDocument, parameters: Record<string, string[]>): string {
  for (const name of new Set([...Object.keys(parameters), ...Object.keys(content.parameters)])) {
    const declared = content.parameters[name];
    const value = parameters[name]?.[0] ?? declared?.default;
    if (!declared || value === undefined || !new RegExp(declared.allowedPattern).test(value))
      throw new Error(`SSM would refuse the command: the document does not allow ${value} as ${name}.`);
  }
  const folder = `${commandsFolder(instanceId)}/${randomUUID()}/awsrunShellScript/${content.mainSteps[0].name}`;
  return `mkdir -p ${folder} && printf '%s\\n' ${quote(scriptOf(content))} >${folder}/_script.sh &&
    exec env ${variablesOf(content, parameters)} sh ${folder}/_script.sh`;
}
