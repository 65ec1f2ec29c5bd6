import {
  Alias,
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type ParsedNode,
  type Scalar,
  type YAMLMap,
} from 'yaml';
import { show } from '../../functions/core/util/parsed.js';
import { TextError } from './error.js';
import { MAX_EXPANDED_CHARACTERS, MAX_NESTING, MIB, TOO_DEEP } from './limits.js';
import { isMergeKey, mergeSources, resolved } from './nodes.js';

/** Allows for the quotes and commas around a value in JSON, so that empty values count toward the size limit too. */
const CHARACTERS_PER_VALUE = 4;

/** A node marked with `&name`, and the size and levels of nesting that each alias `*name` adds to the input. */
interface Anchor {
  node: Exclude<ParsedNode, Alias>;
  characters: number;
  levels: number;
}

/** `1.10`, `0042` and `True` stay text, so that a tag keeps what was written. Numeric fields read text too. */
function keepSpelling(scalar: Scalar.Parsed): void {
  const { value, source } = scalar;
  if (value !== null && typeof value !== 'string' && String(value) !== source) scalar.value = source;
}

/**
 * For each alias, the yaml package searches all earlier anchors and aliases, so 50,000 aliases take over 20 seconds.
 * We have already looked the anchor up to measure it, so we leave the package only that node to search.
 */
function narrowSearch(alias: Alias, { node }: Anchor): void {
  alias.resolve = (document, context) =>
    context ? Alias.prototype.resolve.call(alias, document, { ...context, aliasResolveCache: [node] }) : node;
}

function checkMerge(offset: number, value: ParsedNode | null, document: Document): void {
  for (const source of mergeSources(value, document)) {
    if (isMap(source)) continue;
    throw new TextError(offset, `<< merges mappings, but found ${isSeq(source) ? 'a list' : show(source?.value)}.`);
  }
}

/**
 * Turns YAML documents into plain values. The yaml package converts them, with their aliases and `<<` merges. Before
 * that we check each node, because the package's errors name no line, and it does not limit size or nesting.
 * Use one reader for all the files of a command: the limit on size is for all of them together.
 */
export class ValueReader {
  private readonly anchors = new Map<string, Anchor>();
  private characters = 0;
  private deepest = 0;

  /** Throws a `TextError` at the first node that is not allowed. */
  read(document: Document.Parsed): unknown {
    this.anchors.clear();
    this.check(document.contents, document, 0);
    // maxAliasCount limits how often an anchor is used, whatever its size. Thousands of volumes may share a small
    // anchor, so we turn that limit off and rely on MAX_EXPANDED_CHARACTERS.
    return document.toJS({ maxAliasCount: -1 });
  }

  private countTowardsLimits(characters: number, depth: number, offset: number): void {
    this.characters += characters;
    this.deepest = Math.max(this.deepest, depth);
    if (depth > MAX_NESTING) throw new TextError(offset, TOO_DEEP);
    if (this.characters <= MAX_EXPANDED_CHARACTERS) return;
    const limit = `${MAX_EXPANDED_CHARACTERS / MIB} MiB`;
    throw new TextError(offset, `With its aliases written out, the input is larger than ${limit}. Use fewer aliases.`);
  }

  private check(node: ParsedNode | null, document: Document, depth: number): void {
    if (node === null) return;
    if (isAlias(node)) {
      this.checkAlias(node, depth);
      return;
    }

    const before = { characters: this.characters, deepest: this.deepest };
    this.deepest = depth;
    this.countTowardsLimits(CHARACTERS_PER_VALUE + (isScalar(node) ? node.source.length : 0), depth, node.range[0]);
    if (isMap(node)) this.checkMapping(node, document, depth);
    else if (isSeq(node)) for (const item of node.items) this.check(item, document, depth + 1);
    else keepSpelling(node);
    if (node.anchor) {
      const characters = this.characters - before.characters;
      this.anchors.set(node.anchor, { node, characters, levels: this.deepest - depth });
    }
    this.deepest = Math.max(this.deepest, before.deepest);
  }

  private checkAlias(alias: Alias.Parsed, depth: number): void {
    const [offset] = alias.range;
    const anchor = this.anchors.get(alias.source);
    if (!anchor) {
      const fix = 'An anchor must end before its alias, in the same document. If this is text, put it in quotes.';
      throw new TextError(offset, `The alias ${show(`*${alias.source}`)} has no anchor. ${fix}`);
    }
    this.countTowardsLimits(anchor.characters, depth + anchor.levels, offset);
    narrowSearch(alias, anchor);
  }

  private checkMapping(mapping: YAMLMap.Parsed, document: Document, depth: number): void {
    const names = new Set<string>();
    for (const { key, value } of mapping.items) {
      const name = this.checkKey(key, document, depth + 1);
      this.check(value, document, depth + 1);
      if (isMergeKey(key)) continue;
      if (names.has(name)) {
        const hint = depth === 0 ? ', or put a line of --- between two documents' : '';
        throw new TextError(key.range[0], `The key ${show(name)} is repeated. Remove one${hint}.`);
      }
      names.add(name);
    }
    for (const { key, value } of mapping.items) if (isMergeKey(key)) checkMerge(key.range[0], value, document);
  }

  /** Returns the key's text. */
  private checkKey(key: ParsedNode, document: Document, depth: number): string {
    this.check(key, document, depth);
    const scalar = resolved(key, document);
    if (!isScalar(scalar)) {
      const message = 'A key must be text. If this is a template, such as {{ .Values.size }}, render it first.';
      throw new TextError(key.range[0], message);
    }
    // We keep a key as it was written, because the yaml package would turn the key `null` into an empty string.
    if (isScalar(key)) key.value = key.source;
    return String(scalar.value);
  }
}
