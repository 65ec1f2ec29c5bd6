import { describe, expect, it } from 'vitest';
import { getUnits, indexWriteUnits, itemBytes, queryUnits, writeUnits } from '../../bench/support/table-units.js';

const empty = { kind: 'Volume', name: 'a', revision: 'r', format: 1, body: '' };
const sized = (bytes) => ({ ...empty, body: 'x'.repeat(bytes - itemBytes(empty)) });
const due = (at) => ({ ...empty, due: { lane: 'main', at } });

describe("the benchmark's DynamoDB meter", () => {
  it('counts the names and values of the stored row', () => {
    expect(itemBytes(empty)).toBe('kindVolumenamearevisionrbody""format'.length + 2);
  });

  it('bills a write by the KB of the larger row, and twice in a transaction', () => {
    expect(writeUnits(undefined, sized(1024), false)).toBe(1);
    expect(writeUnits(sized(1025), sized(100), false)).toBe(2);
    expect(writeUnits(sized(1025), undefined, true)).toBe(4);
  });

  it('rounds up each key of a get, and a query only once', () => {
    const items = [sized(1500), sized(1500), sized(1500)];
    expect(getUnits([...items, undefined])).toBe(4);
    expect(queryUnits(items)).toBe(2);
  });

  it('bills the index for each entry that is added or removed', () => {
    expect(indexWriteUnits(empty, due(1))).toBe(1);
    expect(indexWriteUnits(due(1), due(2))).toBe(2);
    expect(indexWriteUnits(due(1), due(1))).toBe(0);
  });
});
