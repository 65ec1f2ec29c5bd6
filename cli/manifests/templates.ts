export const RENDER_FIRST =
  'This is a template; render it first. For a Helm chart, run: helm template CHART | ebsctl apply -f -';

/** What opens a placeholder or a directive in Helm, Jinja, ERB, Terraform and envsubst. */
const MARKER = String.raw`(?:\{\{|\{%|<%|[%$]\{)`;
const ANYWHERE = new RegExp(MARKER);
/** In quotes, in a comment or in the middle of a value, a marker may be plain text. At the start of a line it is not. */
const DIRECTIVE = /^[ \t]*(?:\{\{|\{%|<%|%\{)/m;
/** YAML reads a value that starts with a brace as a mapping. */
const BRACED_VALUE = /^[ \t]*(?:- +|[^\s#'"][^\n#'"]{0,400}?: +)\{[{%]/m;

/**
 * Returns the offset of any template syntax that explains a problem at `offset`. A template is rarely valid YAML, and
 * the parser may fail some lines before or after the cause, so we search the whole document.
 */
export function templateOffset(text: string, offset: number): number | undefined {
  const start = text.lastIndexOf('\n---', offset - 1) + 1;
  const end = text.indexOf('\n---', offset + 1);
  const document = text.slice(start, end < 0 ? undefined : end);
  const found = [DIRECTIVE, BRACED_VALUE].map((pattern) => document.search(pattern)).filter((at) => at >= 0);
  if (found.length > 0) return start + Math.min(...found);

  const lineStart = text.lastIndexOf('\n', offset - 1) + 1;
  const [line = ''] = text.slice(lineStart, lineStart + 1000).split(/\n|(?:^|\s)#/);
  return ANYWHERE.test(line) ? lineStart : undefined;
}

/** Whether the value at the end of `path` still holds a placeholder, as in `size: "{{ .Values.size }}"`. */
export function holdsPlaceholder(document: unknown, path: (string | number)[]): boolean {
  const value = path.reduce<unknown>((parent, step) => Object(parent)[step], document);
  return typeof value === 'string' && ANYWHERE.test(value);
}
