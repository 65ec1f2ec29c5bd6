import { Document, Scalar, visit } from 'yaml';
import { clean, cleanLines } from '../output.js';

/** Returns YAML that is safe to print on a terminal, and that parses back to the same value. */
export function toYaml(value: unknown): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      // YAML interprets escapes only between double quotes, so a value that we will escape needs those quotes.
      if (typeof node.value === 'string' && clean(node.value) !== node.value) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return cleanLines(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }));
}
