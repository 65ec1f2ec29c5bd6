import type { Sandbox } from '../commands/sandbox.js';
import type { Context } from '../context.js';
import { roughly } from '../show/status.js';
import { attach } from './scenes/attach.js';
import { create } from './scenes/create.js';
import { deleteWhileAttached } from './scenes/delete-while-attached.js';
import { deleteWhileCreating } from './scenes/delete-while-creating.js';
import { failure } from './scenes/failure.js';
import { grow } from './scenes/grow.js';
import { growByDelta } from './scenes/grow-by-delta.js';
import { lostRecords } from './scenes/lost-records.js';
import { mount } from './scenes/mount.js';
import { replaceHost } from './scenes/replace-host.js';
import { restoreBackup } from './scenes/restore-backup.js';
import { shrink } from './scenes/shrink.js';
import { Stage } from './stage.js';

// `ebsctl demo` plays the scenes in `scenes/` against the sandbox. Each scene runs real `ebsctl` commands, and then
// checks the result in the simulated EC2 or on the simulated host.

/** A scene may build on the one before it. */
const SCENES = [
  create,
  attach,
  grow,
  deleteWhileAttached,
  deleteWhileCreating,
  lostRecords,
  growByDelta,
  failure,
  mount,
  replaceHost,
  shrink,
  restoreBackup,
];

const OPENING = `The real functions and commands, on a simulated AWS whose clock skips the waits.
Nothing leaves this machine. Each "ok" is read from EC2 or the host, not from our own status.`;

const CLOSING = `Next:
  ebsctl sandbox    the same simulated AWS, to try by hand
  ebsctl scan       what the volumes in your own account cost; it only reads`;

/** Throws at the first outcome that is wrong. */
export async function play(sandbox: Sandbox, { out, cli }: Context): Promise<void> {
  const stage = new Stage(sandbox, out, cli);
  const [startedAt, sandboxStartedAt] = [Date.now(), sandbox.now()];
  out.line('ebs-reconciler', 'bold');
  out.line(OPENING);
  for (const [n, scene] of SCENES.entries()) {
    out.line(`\n${n + 1}. ${scene.title}`, 'bold');
    await scene.play(stage);
  }
  const [real, simulated] = [roughly(Date.now() - startedAt), roughly(sandbox.now() - sandboxStartedAt)];
  out.line(`\nAll ${SCENES.length} scenes ended as they should: ${simulated} of simulated time in ${real}.`, 'green');
  out.line(CLOSING);
}
