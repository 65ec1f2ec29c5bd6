import { createHash } from 'node:crypto';
import { type Clause, isInScript } from './markers.js';

/** Returns the clauses that the seed selects, in their original order. No selected clause needs the QEMU guest. */
export function sample(clauses: Clause[], size: number, seed: string): Clause[] {
  const lot = ({ rule, clause }: Clause) => createHash('sha256').update(`${seed} ${rule} ${clause}`).digest();
  const drawn = clauses
    .filter((clause) => !isInScript(clause))
    .sort((a, b) => lot(a).compare(lot(b)))
    .slice(0, size);
  return clauses.filter((clause) => drawn.includes(clause));
}
