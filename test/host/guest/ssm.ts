import { hostDocumentContent } from '../../../infra/host-document.js';

const document = hostDocumentContent();
const quote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

/** The document's script, as the agent writes it to a file. */
export const DOCUMENT_SCRIPT = document.mainSteps[0].inputs.runCommand.join('\n');
export const DOCUMENT_PATH = '/usr/local/lib/document.sh';
export const INSTALL_DOCUMENT = `printf '%s\\n' ${quote(DOCUMENT_SCRIPT)} >${DOCUMENT_PATH}; sync`;

/** The shell command that runs it as the agent does, with defaults filled in. It leaves the patterns to the script. */
export function invocation(parameters: Record<string, string[]>): string {
  const variables = Object.entries(document.parameters).map(
    ([name, parameter]) => `SSM_${name}=${quote(parameters[name]?.[0] ?? parameter.default ?? '')}`,
  );
  return `env ${variables.join(' ')} sh ${DOCUMENT_PATH}`;
}
