import { expect, it } from 'vitest';
import { MAX_BATCH, MAX_DOCUMENTS } from '../../functions/core/api/operations.js';
import { parseRequest } from '../../functions/core/input/request.js';

const VOLUME_ID = 'vol-0a1b2c3d4e5f60718';

it.each([
  [
    { op: 'get', kind: 'Volume', labels: { a: 'b' }, name: undefined },
    { op: 'list', kind: 'Volume', labels: { a: 'b' } },
  ],
  [
    { op: 'list', kind: 'Pool', nextToken: null },
    { op: 'list', kind: 'Pool' },
  ],
  [
    { op: 'grow', name: 'a', by: '10GB' },
    { op: 'grow', name: 'a', by: '10Gi' },
  ],
  [
    { op: 'grow', name: 'a', by: '150 %' },
    { op: 'grow', name: 'a', by: '150%' },
  ],
  [
    { op: 'shrink', name: 'a', to: '1Ti' },
    { op: 'shrink', name: 'a', to: '1024Gi' },
  ],
  [
    { op: 'destroy', volumeIds: [VOLUME_ID], grace: '1 week', keepSnapshotFor: 0, detach: 'false' },
    { op: 'destroy', volumeIds: [VOLUME_ID], grace: '7d', keepSnapshotFor: '0s', detach: false },
  ],
])('normalises %j', (request, expected) => expect(parseRequest(request)).toStrictEqual(expected));

it.each([
  { op: 'apply', documents: [{ not: 'checked here' }], dryRun: true },
  { op: 'get', kind: 'Trash', name: VOLUME_ID },
  { op: 'release', name: VOLUME_ID },
  { op: 'pause' },
  { op: 'status' },
])('leaves %j as it is', (request) => expect(parseRequest(request)).toStrictEqual(request));

it.each([
  [null, /Expected a request/],
  [{}, /op: This field is required/],
  [{ op: 'aply' }, /Did you mean apply\?/],
  [{ op: 'constructor' }, /not an operation/],
  [{ op: 'delete', kind: 'Volume' }, /name: This field is required/],
  [{ op: 'delete', kind: 'Trash', name: 'a' }, /kind: "Trash"/],
  [{ op: 'delete', kind: 'Volume', name: VOLUME_ID }, /looks like a volume id/],
  [{ op: 'destroy', volumeIds: [VOLUME_ID], dryrun: true }, /Did you mean dryRun\?/],
  [{ op: 'destroy', volumeIds: [VOLUME_ID], dryRun: null }, /dryRun: The value is empty/],
  [{ op: 'destroy', volumeIds: ['vol-*'] }, /volumeIds\[0\]/],
  [{ op: 'pause', name: '' }, /name: The value is empty/],
  [{ op: 'grow', name: 'a' }, /exactly one/],
  [{ op: 'shrink', name: 'a', by: '1Gi', to: '2Gi' }, /exactly one/],
  [{ op: 'grow', name: 'a', by: 10 }, /no unit/],
  [{ op: 'grow', name: 'a', to: '20%' }, /not a size/],
  [{ op: 'shrink', name: 'a', by: '100%' }, /less than 100%/],
  [{ op: 'deleteMany', kind: 'Volume', names: Array(MAX_BATCH + 1).fill('a') }, /at most 1000/],
  [{ op: 'apply', documents: [{ items: Array(MAX_DOCUMENTS + 1).fill({}) }] }, /at most 10000/],
])('refuses request %#', (request, pattern) => {
  const refusal = expect.objectContaining({ code: 'Invalid', message: expect.stringMatching(pattern) });
  expect(() => parseRequest(request)).toThrow(refusal);
});
