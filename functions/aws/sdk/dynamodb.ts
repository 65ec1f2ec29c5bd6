import {
  BatchGetItemCommand,
  DeleteItemCommand,
  DescribeTableCommand,
  DynamoDBClient,
  PutItemCommand,
  QueryCommand,
  TransactWriteItemsCommand,
} from '@aws-sdk/client-dynamodb';
import type { DynamoApi, DynamoCall } from '../store.js';
import { type Connection, connect, SAFE_TO_REPEAT } from './connection.js';

/** Without these options, the machine's own AWS settings could select an endpoint other than the regional one. */
const REGIONAL_ENDPOINT = { endpointDiscoveryEnabled: false, accountIdEndpointMode: 'disabled' } as const;

export function connectDynamo(connection: Connection): DynamoCall {
  return connect<DynamoApi>((config) => new DynamoDBClient({ ...config, ...REGIONAL_ENDPOINT }), connection, {
    BatchGetItem: [BatchGetItemCommand, SAFE_TO_REPEAT],
    Query: [QueryCommand, SAFE_TO_REPEAT],
    PutItem: [PutItemCommand, SAFE_TO_REPEAT],
    DeleteItem: [DeleteItemCommand, SAFE_TO_REPEAT],
    TransactWriteItems: [TransactWriteItemsCommand, SAFE_TO_REPEAT],
    DescribeTable: [DescribeTableCommand, SAFE_TO_REPEAT],
  });
}
