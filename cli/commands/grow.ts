import { volumeName } from '../arguments.js';
import type { Context } from '../context.js';
import { gib } from '../output.js';
import { checkResize, type ResizeOptions } from '../resize-flags.js';
import { relative } from '../show/status.js';
import { grown } from '../waiting/goals.js';
import { awaited, type WaitOptions, waiterFor } from '../waiting/waiter.js';

interface Options extends WaitOptions, ResizeOptions {
  name: string;
  from?: string;
}

export async function run(options: Options, context: Context): Promise<void> {
  const { by, to, from, requestId } = options;
  const name = volumeName(options.name);
  checkResize(options);
  const waiter = waiterFor(options, context);

  const client = await context.client();
  const { volume, sizeGiB, appliesAt, message } = await client.grow({ name, by, to, from, requestId });
  const later = appliesAt && Date.parse(appliesAt) > client.now() ? `, ${relative(appliesAt, client.now())}` : '';
  context.out.line(`volume/${name} will be ${gib(sizeGiB)}${later}`);
  context.err.line(message);
  await waiter?.until([awaited(volume)], grown(sizeGiB));
}
