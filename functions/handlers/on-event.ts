import { parseHint } from '../aws/hints.js';
import { takeHint } from '../engine/hints.js';
import type { Ports } from '../engine/ports.js';
import type { Clients } from './assemble.js';
import { defineHandler, excerpt, type Handler } from './handler.js';

export const clients: Clients = {};

export function createHandler(ports: Ports): Handler<void> {
  return defineHandler(ports, async (event) => {
    const hint = parseHint(event);
    if (hint) await takeHint(ports, hint);
    else ports.log.warn('Dropped an event that is malformed or foreign', { event: excerpt(event) });
  });
}
