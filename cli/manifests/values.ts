import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type Scalar, type YAMLMap, type YAMLSeq } from 'yaml';
import { show } from '../../functions/core/parsed.js';
import { isMapping, type Path } from '../../functions/core/schemas/findings.js';
import { TextError } from './error.js';
import { MAX_EXPANDED_CHARACTERS, MAX_NESTING, MIB, TOO_DEEP } from './limits.js';

/** Stands for the quotes and commas around a value, so that empty values count too. */
const CHARACTERS_PER_VALUE = 4;

interface Anchored {
  value: unknown;
  characters: number;
  height: number;
}

/** `1.10`, `0042` and `True` stay text, so that a tag keeps what was written. Numeric fields read text too. */
function scalarValue({ value, source }: Scalar.Parsed): unknown {
  if (value === null || typeof value === 'string') return value;
  const isExact = (typeof value === 'number' || typeof value === 'boolean') && String(value) === source;
  return isExact ? value : source;
}

/**
 * Turns YAML nodes into plain values, and remembers where each key and item was written.
 * The library's own conversion keeps no places, and limits how often an alias is used, not how much it expands to.
 */
export class ValueReader {
  private readonly offsets = new WeakMap<object, Map<string | number, number>>();
  private readonly anchors = new Map<string, Anchored>();
  private characters = 0;
  private deepest = 0;

  readDocument(contents: ParsedNode | null): unknown {
    this.anchors.clear();
    return this.read(contents, 0);
  }

  /** Where the last step of `path` that exists was written. */
  offsetOf(root: unknown, path: Path): number | undefined {
    let offset: number | undefined;
    let value = root;
    for (const step of path) {
      const found = typeof value === 'object' && value !== null ? this.offsets.get(value)?.get(step) : undefined;
      if (found === undefined) break;
      offset = found;
      value = (value as Record<string | number, unknown>)[step];
    }
    return offset;
  }

  private spend(characters: number, depth: number, offset: number): void {
    this.characters += characters;
    this.deepest = Math.max(this.deepest, depth);
    if (depth > MAX_NESTING) throw new TextError(offset, TOO_DEEP);
    if (this.characters <= MAX_EXPANDED_CHARACTERS) return;
    const limit = `${MAX_EXPANDED_CHARACTERS / MIB} MiB`;
    throw new TextError(offset, `With its aliases written out, the input is larger than ${limit}. Use fewer aliases.`);
  }

  private read(node: ParsedNode | null, depth: number): unknown {
    if (node === null) return null;
    const [offset] = node.range;
    if (isAlias(node)) {
      const anchored = this.anchors.get(node.source);
      if (!anchored) {
        const fix = 'An anchor must end before its alias, in the same document. If this is text, put it in quotes.';
        throw new TextError(offset, `The alias ${show(`*${node.source}`)} has no anchor. ${fix}`);
      }
      this.spend(anchored.characters, depth + anchored.height, offset);
      return anchored.value;
    }

    const before = { characters: this.characters, deepest: this.deepest };
    this.deepest = depth;
    this.spend(CHARACTERS_PER_VALUE + (isScalar(node) ? node.source.length : 0), depth, offset);
    let value: unknown;
    if (isMap(node)) value = this.readMapping(node, depth);
    else value = isSeq(node) ? this.readList(node, depth) : scalarValue(node);
    if (node.anchor) {
      const characters = this.characters - before.characters;
      this.anchors.set(node.anchor, { value, characters, height: this.deepest - depth });
    }
    this.deepest = Math.max(this.deepest, before.deepest);
    return value;
  }

  private readList(node: YAMLSeq.Parsed, depth: number): unknown[] {
    const list = node.items.map((item) => this.read(item, depth + 1));
    this.offsets.set(list, new Map(node.items.map((item, index) => [index, item.range[0]])));
    return list;
  }

  private readMapping(node: YAMLMap.Parsed, depth: number): object {
    const entries = new Map<string, unknown>();
    const offsets = new Map<string, number>();
    const merged: { source: unknown; offset: number }[] = [];
    for (const pair of node.items) {
      const [offset] = pair.key.range;
      const key = this.readKey(pair.key, depth);
      const value = this.read(pair.value, depth + 1);
      if (key === '<<' && isScalar(pair.key) && pair.key.type === 'PLAIN') {
        for (const source of [value].flat()) merged.push({ source, offset });
        continue;
      }
      if (entries.has(key)) {
        const hint = depth === 0 ? ', or put a line of --- between two documents' : '';
        throw new TextError(offset, `The key ${show(key)} is repeated. Remove one${hint}.`);
      }
      entries.set(key, value);
      offsets.set(key, offset);
    }

    for (const { source, offset } of merged) {
      if (!isMapping(source)) throw new TextError(offset, `<< merges mappings, but found ${show(source)}.`);
      for (const [key, value] of Object.entries(source)) {
        if (entries.has(key)) continue;
        entries.set(key, value);
        offsets.set(key, this.offsets.get(source)?.get(key) ?? offset);
      }
    }
    // Unlike assignment, this makes `__proto__` an ordinary key, which the schemas then refuse.
    const mapping = Object.fromEntries(entries);
    this.offsets.set(mapping, offsets);
    return mapping;
  }

  private readKey(node: ParsedNode, depth: number): string {
    const key = this.read(node, depth + 1);
    if (isScalar(node)) return node.source;
    if (typeof key !== 'object') return String(key);
    const message = 'A key must be text. If this is a template, such as {{ .Values.size }}, render it first.';
    throw new TextError(node.range[0], message);
  }
}
