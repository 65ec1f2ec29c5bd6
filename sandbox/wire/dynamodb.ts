import { EventEmitter } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import dynalite from 'dynalite';
import { MAX_ITEM_BYTES } from '../../functions/core/api/item-size.js';
import { TABLE } from '../../functions/core/reconcile/settings.js';
import type { Instant } from '../../functions/core/util/time.js';
import { type Send, Transactions } from './dynamodb-transactions.js';
import { type Fields, jsonProtocol, type Service, ServiceError } from './service.js';

/** dynalite requires the parts of a signature to be present, but verifies none of them. */
const HEADERS = {
  authorization: 'AWS4-HMAC-SHA256 Credential=none, SignedHeaders=none, Signature=none',
  'content-type': 'application/x-amz-json-1.0',
  'x-amz-date': 'none',
};

/** dynalite measures text in UTF-16 code units, and DynamoDB in UTF-8 bytes, which can be three times as many. */
function isOversized(item: unknown): boolean {
  const attributes: [string, { S?: string } | null][] = Object.entries(Object(item));
  return (
    attributes.reduce((sum, [name, value]) => sum + Buffer.byteLength(name + (value?.S ?? '')), 0) > MAX_ITEM_BYTES
  );
}

/** dynalite's server never listens on a port. We hand it each request, so no request can bypass the queue below. */
function startDynalite(): Send {
  const server = dynalite({ createTableMs: 0 });
  return (action, input) =>
    new Promise((resolve, reject) => {
      if (action === 'PutItem' && isOversized(input.Item))
        throw new ServiceError('ValidationException', 'Item size has exceeded the maximum allowed size');
      const headers = { ...HEADERS, 'x-amz-target': `DynamoDB_20120810.${action}` };
      const request = Object.assign(new EventEmitter(), { method: 'POST', url: '/', headers });
      const response = {
        statusCode: 200,
        setHeader() {},
        end(body = '{"__type":"RequestEntityTooLarge"}') {
          const reply = JSON.parse(body);
          if (response.statusCode === 200) resolve(reply);
          else reject(new ServiceError(reply.__type.split('#').at(-1), reply.message ?? '', response.statusCode));
        },
      };
      server.emit('request', request, response);
      request.emit('data', Buffer.from(JSON.stringify(input)));
      request.emit('end');
    });
}

export interface Dynamo extends Service {
  perform: Send;
  /** Returns once the table is active. */
  createTable(input: Fields & { TableName: string }): Promise<void>;
}

/**
 * Serves DynamoDB with dynalite, and adds the transactions that dynalite lacks. Requests run one at a time, so that no
 * request sees half of a transaction.
 */
export function createDynamo(): Dynamo {
  const send = startDynalite();
  const transactions = new Transactions(send);
  let queue: Promise<unknown> = Promise.resolve();

  const perform: Send = (action, input) => {
    const result = queue.then(() =>
      action === 'TransactWriteItems' ? transactions.write(input) : send(action, input),
    );
    queue = result.catch(() => undefined);
    return result;
  };

  async function createTable(input: Fields & { TableName: string }): Promise<void> {
    await perform('CreateTable', input);
    const status = async () =>
      Object((await perform('DescribeTable', { TableName: input.TableName })).Table).TableStatus;
    while ((await status()) !== 'ACTIVE') await setTimeout(1);
  }

  return { ...jsonProtocol('1.0'), perform, createTable };
}

/** The due time of each unfinished record. */
export async function readDueTimes(dynamo: Dynamo, TableName: string): Promise<Instant[]> {
  const times: Instant[] = [];
  let ExclusiveStartKey: unknown;
  do {
    const page = await dynamo.perform('Scan', { TableName, IndexName: TABLE.index, ExclusiveStartKey });
    for (const row of page.Items as Record<string, { N?: string }>[]) times.push(Number(row[TABLE.dueAt]?.N));
    ExclusiveStartKey = page.LastEvaluatedKey;
  } while (ExclusiveStartKey);
  return times;
}
