import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { VERSION } from '../functions/core/reconcile/settings.js';
import type { Context, Io, Run } from './context.js';
import { cleanLines } from './output.js';

// Declares every command's arguments and flags. A command's code loads only when it runs, which keeps `--help` fast.

type Execute = (name: string, work: (context: Context) => ReturnType<Run<never>>) => Promise<void>;
type Load = () => Promise<{ run: Run<never> }>;

const CONSISTENCIES = ['Crash', 'Filesystem'];

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

const files = () =>
  new Option('-f, --file <path>', 'a manifest, a folder of them, or - (repeatable)').argParser(collect);
const labels = (what: string) =>
  new Option('-l, --label <key=value>', `${what} with this label (repeatable)`).argParser(collect);
const newZone = () => new Option('--zone <zone>', 'the zone for new volumes whose manifest has no zone');
const yes = () => new Option('-y, --yes', 'do not ask for confirmation');
const wait = () => new Option('--wait', 'wait until it is done');
const timeout = (byDefault = '5m') =>
  new Option('--timeout <duration>', 'wait, for at most this long').default(byDefault).implies({ wait: true });
const requestId = () => new Option('--request-id <id>', 'requests with the same id are applied only once');
const cancel = (...others: string[]) =>
  new Option('--cancel', 'cancel, unless the new volume has already taken over').conflicts(others);
const output = (...formats: [string, ...string[]]) =>
  new Option('-o, --output <format>', 'the format').choices(formats).default(formats[0]);

export function createProgram(io: Io, execute: Execute): Command {
  const program = new Command('ebsctl')
    .description('Declare the EBS volumes you want. Lambda functions make EC2 match and keep it so.')
    .version(VERSION)
    .option('--deployment <name>', 'the deployment to talk to', deploymentName, 'default')
    .option('--profile <name>', 'the AWS profile')
    .option('--region <region>', 'the AWS region')
    .addHelpText('after', '\nNew here? "ebsctl demo" needs no AWS account, and "ebsctl scan" needs nothing deployed.')
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (each) => each.name() })
    .configureOutput({
      writeOut: (text) => io.stdout.write(text),
      writeErr: (text) => io.stderr.write(cleanLines(text)),
    })
    .exitOverride();

  const command = (usage: string, description: string, load: Load, parent = program): Command =>
    parent
      .command(usage)
      .description(description)
      .action(function (this: Command) {
        const named = this.registeredArguments.map((each, n) => [each.name(), this.processedArgs[n]]);
        const options: object = { ...this.opts(), ...Object.fromEntries(named) };
        return execute(this.name(), async (context) => (await (await load()).run(options as never, context)) ?? 0);
      });

  program.commandsGroup('Declare and inspect:');
  command('apply', 'create or update records from manifests', () => import('./commands/apply.js'))
    .addOption(files().makeOptionMandatory())
    .addOption(newZone())
    .addOption(wait())
    .addOption(timeout());
  command('diff', 'show what an apply would change', () => import('./commands/diff.js'))
    .addOption(files().makeOptionMandatory())
    .addOption(newZone());
  command(
    'user-data [names...]',
    'print cloud-init that holds services until mounted',
    () => import('./commands/user-data.js'),
  )
    .addOption(files().makeOptionMandatory())
    .addOption(output('cloud-config', 'script'));
  command('get [names...]', 'list volumes, or records of another kind', () => import('./commands/get.js'))
    .usage('[options] volumes|pools|sets|policies|backups|backuppolicies|trash [NAME...]')
    .addOption(labels('only records'))
    .addOption(output('table', 'wide', 'json', 'yaml'))
    .option('-w, --watch', 'keep showing changes');
  command('describe <names...>', 'show a record in full, with its history', () => import('./commands/describe.js'));
  command('wait <names...>', 'wait until records are ready, deleted or failed', () => import('./commands/wait.js'))
    .addOption(new Option('--for <state>', 'the state').choices(['ready', 'deleted', 'failed']).default('ready'))
    .addOption(timeout());
  command(
    'delete [names...]',
    'delete records; reclaimPolicy decides for their volumes',
    () => import('./commands/delete.js'),
  )
    .addOption(files())
    .option('--detach', 'allow detaching a volume that someone else attached')
    .option('--force', 'allow a forced detach, which can lose unwritten data')
    .option('--volumes', "delete a set's volumes with it")
    .addOption(yes())
    .addOption(wait())
    .addOption(timeout('1h'));

  program.commandsGroup('Change a volume:');
  command('attach <name>', 'attach it to an instance', () => import('./commands/attach.js'))
    .requiredOption('--instance <id>', 'the instance')
    .addOption(wait())
    .addOption(timeout());
  command('detach <name>', 'unmount and detach it', () => import('./commands/detach.js'))
    .option('--force', 'allow a forced detach, which can lose unwritten data')
    .addOption(yes())
    .addOption(wait())
    .addOption(timeout());
  command('grow <name>', 'make it and its filesystem larger, online', () => import('./commands/grow.js'))
    .addOption(new Option('--by <size>', 'how much to add, like 10Gi or 20%').conflicts('to'))
    .option('--to <size>', 'the new size')
    .option('--from <pool>', 'the pool that gives the extra space')
    .addOption(requestId())
    .addOption(wait())
    .addOption(timeout());
  command('shrink <name>', 'copy it to a smaller volume; its services stop', () => import('./commands/shrink.js'))
    .addOption(new Option('--by <size>', 'how much to take away').conflicts('to'))
    .option('--to <size>', 'the new size')
    .addOption(requestId())
    .addOption(cancel('by', 'to', 'requestId'))
    .addOption(yes())
    .addOption(wait())
    .addOption(timeout('24h'));
  command('move <name>', 'move it to another zone; its services stop', () => import('./commands/move.js'))
    .option('--zone <zone>', 'the new zone')
    .addOption(cancel('zone'))
    .addOption(yes())
    .addOption(wait())
    .addOption(timeout('24h'));
  command(
    'format <name>',
    'allow formatting a volume whose reason is NoFilesystem',
    () => import('./commands/format.js'),
  )
    .option('--volume-id <id>', 'format only if the record has this volume id')
    .addOption(yes())
    .addOption(wait())
    .addOption(timeout());
  command('retry <name>', 'try a failed or blocked volume again', () => import('./commands/retry.js'))
    .addOption(wait())
    .addOption(timeout());

  program.commandsGroup('Find, adopt and clean up:');
  command('scan', "list the account's volumes, owners and costs; read-only", () => import('./commands/scan.js'))
    .option('--tag <key=value>', 'only volumes with this tag (repeatable)', collect)
    .option('--type <type>', 'only volumes of this type')
    .option('--all-regions', 'every region that the account has enabled')
    .addOption(output('table', 'json', 'csv', 'html', 'ids', 'manifests'));
  command('import <volumeId>', 'manage an existing volume, as it is', () => import('./commands/import.js'))
    .requiredOption('--name <name>', 'the name of its record')
    .addOption(wait())
    .addOption(timeout());
  command(
    'release <name>',
    'stop managing a volume, by name or id, and keep it',
    () => import('./commands/release.js'),
  );
  command('destroy <volumeIds...>', 'delete volumes that have no record', () => import('./commands/destroy.js'))
    .usage('[options] VOLUME_ID...|-')
    .option('--grace <duration>', 'wait this long before deleting them')
    .option('--keep-snapshot-for <duration>', 'keep the final snapshots this long; 0 for none (default: 7d)')
    .option('--detach', 'allow detaching volumes that are attached')
    .option('--dry-run', 'only show what would be deleted')
    .addOption(yes())
    .addOption(wait())
    .addOption(timeout('1h'));

  program.commandsGroup('Back up and restore:');
  command('backup [names...]', 'back up volumes now', () => import('./commands/backup.js'))
    .usage('[options] NAME...|-l KEY=VALUE')
    .addOption(labels('the volumes'))
    .option('--keep-for <duration>', 'keep the backup this long, or forever (default: 30d)')
    .addOption(
      new Option('--consistency <level>', "Filesystem freezes them (default: as the volumes' policy says, or Crash)")
        .choices(CONSISTENCIES)
        .argParser(consistency),
    )
    .addOption(requestId())
    .addOption(wait())
    .addOption(timeout('24h'));
  command('restore [names...]', 'restore from a backup, a snapshot or the trash', () => import('./commands/restore.js'))
    .usage('[options] NAME|VOLUME_ID\n       ebsctl restore [options] NAME...|-l KEY=VALUE --at TIME|--backup NAME')
    .addOption(
      new Option('--at <time>', 'the newest backup as of now, 2h (ago) or 2026-03-01T02:00Z').conflicts([
        'backup',
        'snapshot',
      ]),
    )
    .addOption(new Option('--backup <name>', 'this backup; with no names, all of its volumes').conflicts('snapshot'))
    .addOption(labels('with --at or --backup, the volumes'))
    .option('--snapshot <id>', 'the snapshot to restore from')
    .option('--zone <zone>', 'the zone to restore into')
    .option('--as <name>', 'the name of the restored record, or a prefix for several')
    .addOption(
      new Option('--undo', 'switch back to the volume that a restore replaced').conflicts([
        'snapshot',
        'zone',
        'as',
        'at',
        'backup',
        'label',
      ]),
    )
    .addOption(cancel('snapshot', 'zone', 'as', 'undo', 'at', 'backup', 'label', 'dryRun'))
    .option('--dry-run', 'only show what would be restored')
    .addOption(yes())
    .addOption(wait())
    .addOption(timeout('24h'));
  command('clone <name>', 'copy a volume to a new one', () => import('./commands/clone.js'))
    .requiredOption('--as <name>', 'the name of the new record')
    .option('--zone <zone>', "the new volume's zone (default: the source's)")
    .addOption(wait())
    .addOption(timeout('24h'));

  program.commandsGroup('Operate:');
  command('pause [name]', 'stop acting on one volume, or on all', () => import('./commands/pause.js'));
  command('resume [name]', 'act again after a pause', () => import('./commands/resume.js'));
  command('doctor', 'check the setup, and print each fix', () => import('./commands/doctor.js'));
  command('completion', 'print a shell completion script', () => import('./commands/completion.js')).addArgument(
    new Argument('<shell>', 'the shell').choices(['bash', 'zsh']),
  );
  program.helpCommand(true);

  program.commandsGroup('Try it with no AWS account:');
  command('demo', 'watch it work, on a simulated AWS', () => import('./commands/demo.js'));
  const loadSandbox = () => import('./commands/sandbox.js');
  const sandbox = command('sandbox', 'run a simulated AWS with the functions deployed', loadSandbox)
    .option('--port <number>', 'the loopback port (default: any free one)', port)
    .option('--ec2-endpoint <url>', "send the functions' EC2 calls to another emulator");
  const control = (
    name: 'advance' | 'launch' | 'replace' | 'hang' | 'fill' | 'damage' | 'corrupt',
    args: string,
    description: string,
  ) => command(`${name} ${args}`.trim(), description, async () => ({ run: (await loadSandbox())[name] }), sandbox);
  control('launch', '', 'start hosts that have opted in, and print their ids')
    .option('--group <name>', 'their Auto Scaling group')
    .option('--zone <zone>', 'their zone')
    .option('--count <number>', 'how many', '1');
  control('replace', '', "replace a group's hosts").requiredOption('--group <name>', 'the Auto Scaling group');
  control('hang', '<instance>', 'make a host stop answering');
  control('fill', '<name> <share>', "fill a volume's filesystem to a level such as 85%");
  control('damage', '<name>', "damage a volume's filesystem");
  control('corrupt', '<backup>', 'corrupt a backup, or one snapshot');
  control('advance', '<duration>', "move the sandbox's clock forward");

  return program;
}

function deploymentName(value: string): string {
  if (!/^[\w-]+$/.test(value)) throw new InvalidArgumentError('Use letters, digits and hyphens.');
  return value;
}

/** Ignores case, as a manifest does. */
function consistency(value: string): string {
  const level = CONSISTENCIES.find((each) => each.toLowerCase() === value.toLowerCase());
  if (!level) throw new InvalidArgumentError(`Use ${CONSISTENCIES.join(' or ')}.`);
  return level;
}

function port(value: string): number {
  if (!/^\d+$/.test(value) || Number(value) > 65_535) throw new InvalidArgumentError('Use a number up to 65535.');
  return Number(value);
}
