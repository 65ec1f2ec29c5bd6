import { parseReports } from '../../../host/reports.js';
import type { Decision } from '../../../reconcile/decision.js';
import type { Observed } from '../../../reconcile/observed.js';
import { noted } from '../../../reconcile/record.js';
import type { Instant } from '../../../util/time.js';
import type { Volume } from '../model/record.js';

/**
 * When a decision consumes the report of a mount command, we add each of the report's notes to the record's history. A
 * report can be lost, so the host repeats its notes in every report, and we skip the notes that we already have.
 */
export function withMountNotes(
  decision: Decision<Volume>,
  { disk }: Volume,
  seen: Observed,
  now: Instant,
): Decision<Volume> {
  const command = disk?.command;
  if (command?.request.operation !== 'mount' || (decision.type !== 'update' && decision.type !== 'fail'))
    return decision;
  if (!decision.subject || decision.subject.disk?.command) return decision;
  const result = seen.command(command.id, command.instanceId);
  const notes = result.state === 'finished' ? parseReports(result.output).flatMap(({ notes = [] }) => notes) : [];

  let subject = decision.subject;
  for (const { reason, message } of notes) {
    const text = `${command.instanceId}: ${message}`;
    const isKnown = subject.status.history.some((entry) => entry.reason === reason && text.startsWith(entry.message));
    if (!isKnown) subject = noted(subject, reason, text, now);
  }
  return { ...decision, subject };
}
