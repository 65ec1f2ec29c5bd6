import { Composer, type CST, type Document, type ErrorCode, Lexer, Parser, type YAMLError } from 'yaml';
import { printable } from '../../functions/core/util/parsed.js';
import { TextError } from './error.js';
import { MAX_DOCUMENT_TOKENS, MAX_INPUT_DOCUMENTS, MAX_NESTING, TOO_DEEP, TOO_MANY_DOCUMENTS } from './limits.js';

const CHECK_LAYOUT = 'Check the indentation here and on the line above, and put quotes around a value with ": " in it.';

const ADVICE: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'YAML does not allow tabs for indentation. Indent with spaces.',
  TAG_RESOLVE_FAILED: 'YAML tags, such as !Ref, are not supported. Write the value itself, in quotes if it is text.',
  BLOCK_AS_IMPLICIT_KEY: `This cannot be read as "key: value". ${CHECK_LAYOUT}`,
  MULTILINE_IMPLICIT_KEY: 'This cannot be read as "key: value". Check for a missing colon, or the space after it.',
  BAD_ALIAS: 'A * or & starts an alias or an anchor in YAML. If it is text, put it in quotes, as in "*".',
};

/** Causes that show in the failing line itself, and that the parser's error does not name. */
const LINE_ADVICE: [RegExp, string][] = [
  [/^\s*```/, 'This is a Markdown code fence. Remove it, and the one at the end.'],
  [/^\s*\/[/*]/, 'JSON has no comments, and those of YAML start with #. Remove it, or use #.'],
  [/:[\u00a0\u2000-\u200b\u202f\u3000]/, 'A no-break or other special space follows the colon. Use a plain space.'],
];

function explain({ code, message, pos: [offset] }: YAMLError, text: string): TextError {
  const start = text.lastIndexOf('\n', offset - 1) + 1;
  const [line = ''] = text.slice(start, start + 200).split('\n');
  const isJson = /^\s*[{[]/.test(text);
  const advice =
    LINE_ADVICE.find(([pattern]) => pattern.test(line))?.[1] ??
    ADVICE[/^ *\t/.test(line) && !isJson ? 'TAB_AS_INDENT' : code];
  return new TextError(offset, advice ?? `This is not valid YAML or JSON. ${printable(message.slice(0, 200))}.`);
}

/** Counts the `---` lines without parsing, so that a file with far too many documents is refused at once. */
function checkDocumentCount(text: string): void {
  let count = 0;
  for (const { index } of text.matchAll(/^---(?=\s)/gm)) {
    if (++count > MAX_INPUT_DOCUMENTS) throw new TextError(index, TOO_MANY_DOCUMENTS);
  }
}

/** Feeds the yaml package's parser one token at a time, so that we can stop before memory or the stack runs out. */
function* tokensOf(text: string): Generator<CST.Token> {
  const parser = new Parser();
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      count = 0;
      yield token;
    }
    // Besides the collections, the stack holds the document and the value being read.
    if (parser.stack.length > MAX_NESTING + 2) throw new TextError(parser.offset, TOO_DEEP);
    if (++count > MAX_DOCUMENT_TOKENS) {
      const fix = 'Split the list into several documents or files.';
      throw new TextError(parser.offset, `This document has more than ${MAX_DOCUMENT_TOKENS} tokens. ${fix}`);
    }
  }
  yield* parser.end();
}

/** The documents of a YAML or JSON text. Throws a `TextError` at the first that is malformed. */
export function* parseYaml(text: string): Generator<Document.Parsed> {
  checkDocumentCount(text);
  // The library's search for repeated keys is quadratic, so ValueReader looks for them instead.
  const composer = new Composer({ uniqueKeys: false, resolveKnownTags: false, schema: 'core', merge: true });
  for (const document of composer.compose(tokensOf(text), true, text.length)) {
    const error = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    if (error) throw explain(error, text);
    yield document;
  }
}
