import type { Command, Option } from 'commander';
import type { Context } from '../context.js';

const KINDS = ['volumes', 'pools', 'sets', 'policies', 'backups', 'backuppolicies', 'trash'];

/**
 * Bash and zsh run the same lookup function, which we generate from the declarations in program.ts. Completion never
 * calls AWS.
 */
export async function run(options: { shell: 'bash' | 'zsh' }, context: Context): Promise<void> {
  context.out.write(
    `${options.shell === 'zsh' ? '#compdef ebsctl\n' : ''}${lookup(context.cli.program)}\n${GLUE[options.shell]}`,
  );
}

const GLUE = {
  bash: `_ebsctl() {
  local current=\${COMP_WORDS[COMP_CWORD]} offer
  _ebsctl_offer "$current" "\${COMP_WORDS[@]:1:COMP_CWORD-1}"
  COMPREPLY=()
  if [ "$offer" = FILES ]; then
    compopt -o default 2>/dev/null
  else
    COMPREPLY=($(compgen -W "$offer" -- "$current"))
  fi
}
complete -F _ebsctl ebsctl
`,
  zsh: `_ebsctl() {
  local offer
  _ebsctl_offer "\${words[CURRENT]}" "\${(@)words[2,CURRENT-1]}"
  if [ "$offer" = FILES ]; then _files; else compadd -- \${=offer}; fi
}
if [ "\${funcstack[1]}" = _ebsctl ]; then _ebsctl "$@"; else compdef _ebsctl ebsctl; fi
`,
};

const flagsOf = (option: Option): string[] => [option.short, option.long].filter((flag) => flag !== undefined);

function lookup(program: Command): string {
  const globals = program.options.filter((option) => option.required).flatMap(flagsOf);
  const values = program.commands.flatMap((command) =>
    command.options
      .filter((option) => option.required)
      .map((option) => {
        const patterns = flagsOf(option).map((flag) => `${command.name()}:${flag}`);
        const offer = option.long === '--file' ? 'FILES' : (option.argChoices ?? []).join(' ');
        return `    ${patterns.join('|')}) offer='${offer}'; return ;;`;
      }),
  );
  const words = [program, ...program.commands].map((command) => {
    const flags = new Set([...command.options.flatMap(flagsOf), ...globals, '--help']);
    const pattern = command === program ? "''" : command.name();
    return `    ${pattern}) flags='${[...flags].join(' ')}'; offer='${argumentsOf(command).join(' ')}' ;;`;
  });
  return `# Sets "offer", given the word being typed and then the words before it.
_ebsctl_offer() {
  local current=$1 command= previous= flags= word
  shift
  offer=
  for word in "$@"; do
    case $previous:$word in
      ${globals.map((flag) => `${flag}:*`).join('|')}|*:-*) ;;
      *) command=\${command:-$word} ;;
    esac
    previous=$word
  done
  case $command:$previous in
    ${globals.map((flag) => `*:${flag}`).join('|')}) return ;;
${values.join('\n')}
  esac
  case $command in
${words.join('\n')}
  esac
  case $current in -*) offer=$flags ;; esac
}`;
}

function argumentsOf(command: Command): string[] {
  if (['get', 'describe', 'wait'].includes(command.name())) return KINDS;
  return [...command.commands.map((each) => each.name()), ...(command.registeredArguments[0]?.argChoices ?? [])];
}
