import { rule } from './edit.js';

export const HOSTS = [
  ...rule('R13', [
    {
      clause: 'each command has a higher sequence number',
      file: 'functions/core/disk/command.ts',
      find: 'Math.max((disk.lastSequence ?? 0) + 1, now)',
      put: '1',
      likely: 'engine/mount',
    },
    {
      clause: 'each command has a deadline',
      file: 'functions/core/disk/command.ts',
      find: 'now + COMMAND_DEADLINE_MS',
      put: 'now + 1000 * COMMAND_DEADLINE_MS',
      likely: 'rules/hosts',
    },
    {
      clause: 'a script locks its volume',
      file: 'functions/host/request.sh',
      find: 'lock "$VOLUME"',
      put: ':',
      guestCase: 'runs one command at a time for a volume',
    },
    {
      clause: 'a script refuses a passed deadline',
      file: 'functions/host/request.sh',
      find: '! is_late ||',
      put: 'true ||',
      guestCase: 'refuses a command that is late or overtaken',
    },
    {
      clause: 'a script refuses a lower sequence number',
      file: 'functions/host/request.sh',
      find: 'sequence >= ',
      put: '1 || sequence >= ',
      guestCase: 'refuses a command that is late or overtaken',
    },
  ]),
  ...rule('R14', [
    {
      clause: 'the engine starts over after a reboot',
      file: 'functions/core/migration/shrink.ts',
      find: "update(atStage(idle, 'copying', now), { note: report })",
      put: "update(atStage(idle, 'switching', now), { note: report })",
      likely: 'engine/shrink',
    },
    {
      clause: 'a script disarms mounts and services',
      file: 'functions/host/migration.sh',
      find: 'save "$STATE/$VOLUME/disarmed" yes',
      put: ':',
      guestCase: 'brings back mounts and services at boot',
    },
    {
      clause: 'a script refuses a cutover after a reboot',
      file: 'functions/host/migration.sh',
      find: '! has_rebooted ||',
      put: 'true ||',
      guestCase: 'brings back mounts and services at boot',
    },
    {
      clause: 'a script starts the copy over after a reboot',
      file: 'functions/host/migration.sh',
      find: ' || has_rebooted; then',
      put: '; then',
      guestCase: 'brings back mounts and services at boot',
    },
  ]),
];
