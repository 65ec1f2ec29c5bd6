import { parseTrigger } from '../aws/triggers.js';
import type { Ports } from '../engine/ports.js';
import { handleTrigger } from '../engine/triggers/handle.js';
import type { Clients } from './assemble.js';
import { defineHandler, excerpt, type Handler } from './handler.js';

export const clients: Clients = {};

export function createHandler(ports: Ports): Handler<void> {
  return defineHandler(ports, async (event) => {
    const trigger = parseTrigger(event);
    if (trigger) await handleTrigger(ports, trigger);
    else ports.log.warn('Dropped an event that is malformed or foreign', { event: excerpt(event) });
  });
}
