import { Document, Scalar, visit } from 'yaml';
import { clean, cleanLines } from '../output.js';

/** Safe for a terminal, and reads back as the same value. */
export function toYaml(value: unknown): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      // Only between double quotes does an escape stand for its character.
      if (typeof node.value === 'string' && clean(node.value) !== node.value) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return cleanLines(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }));
}
