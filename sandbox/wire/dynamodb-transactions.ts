import { type Fields, isFields, ServiceError } from './service.js';

export type Send = (action: string, input: Fields) => Promise<Fields>;

interface Step {
  action: string;
  input: Fields;
  key: Fields;
  isCheck: boolean;
}

const MAX_ITEMS = 100;
const MAX_BYTES = 4 * 1024 * 1024;
const MAX_REMEMBERED_TOKENS = 10_000;

/** The single write for each kind of step. A ConditionCheck runs as a conditional delete that is always undone. */
const ACTIONS = new Map([
  ['Put', 'PutItem'],
  ['Update', 'UpdateItem'],
  ['Delete', 'DeleteItem'],
  ['ConditionCheck', 'DeleteItem'],
]);

const invalid = (message: string): ServiceError => new ServiceError('ValidationException', message);

/** TransactWriteItems, as single writes that are undone unless all succeed. Nothing else may run meanwhile. */
export class Transactions {
  /**
   * The tokens of committed transactions. After a lost reply the SDK retries with the same token, and DynamoDB then
   * reports the first success again.
   */
  private readonly committed = new Set<unknown>();

  constructor(private readonly send: Send) {}

  async write({ TransactItems: items, ClientRequestToken: token }: Fields): Promise<Fields> {
    if (this.committed.has(token)) return {};
    const steps = await this.toSteps(items);

    const done: { step: Step; before: unknown }[] = [];
    let isCommitted = false;
    try {
      const codes: string[] = [];
      for (const step of steps) {
        const result = await this.tryStep(step);
        if (result) done.push({ step, before: result.Attributes });
        codes.push(result ? 'None' : 'ConditionalCheckFailed');
      }
      if (done.length < steps.length) {
        const CancellationReasons = codes.map((Code) => ({ Code }));
        throw new ServiceError('TransactionCanceledException', `Transaction cancelled [${codes.join(', ')}]`, 400, {
          CancellationReasons,
        });
      }
      isCommitted = true;
    } finally {
      for (const { step, before } of done) {
        if (!isCommitted || step.isCheck) await this.restore(step, before);
      }
    }

    if (token !== undefined) this.committed.add(token);
    if (this.committed.size > MAX_REMEMBERED_TOKENS) this.committed.delete(this.committed.values().next().value);
    return {};
  }

  private async toSteps(items: unknown): Promise<Step[]> {
    if (!Array.isArray(items) || items.length === 0 || items.length > MAX_ITEMS) {
      throw invalid(`TransactItems must have from 1 to ${MAX_ITEMS} members.`);
    }
    if (Buffer.byteLength(JSON.stringify(items)) > MAX_BYTES) throw invalid('A transaction cannot exceed 4 MB.');

    const keyNames = new Map<unknown, string[]>();
    const steps: Step[] = [];
    for (const item of items) {
      const [kind = '', input] = Object.entries(Object(item))[0] ?? [];
      const action = ACTIONS.get(kind);
      if (!action || !isFields(input)) throw invalid('Each item must be a Put, Update, Delete or ConditionCheck.');
      const names = keyNames.get(input.TableName) ?? (await this.keyNamesOf(input.TableName));
      keyNames.set(input.TableName, names);
      const row: Fields = Object(input.Item ?? input.Key);
      const key = Object.fromEntries(names.map((name) => [name, row[name]]));
      steps.push({ action, input, key, isCheck: kind === 'ConditionCheck' });
    }

    const targets = new Set(steps.map(({ input, key }) => JSON.stringify([input.TableName, key])));
    if (targets.size < steps.length) throw invalid('A transaction cannot include multiple operations on one item.');
    return steps;
  }

  private async keyNamesOf(TableName: unknown): Promise<string[]> {
    const { Table } = await this.send('DescribeTable', { TableName });
    return (Table as { KeySchema: { AttributeName: string }[] }).KeySchema.map(({ AttributeName }) => AttributeName);
  }

  /** Returns undefined if the step's condition fails. */
  private async tryStep({ action, input }: Step): Promise<Fields | undefined> {
    try {
      return await this.send(action, { ...input, ReturnValues: 'ALL_OLD' });
    } catch (error) {
      if (error instanceof ServiceError && error.name === 'ConditionalCheckFailedException') return undefined;
      throw error;
    }
  }

  private async restore({ input: { TableName }, key }: Step, before: unknown): Promise<void> {
    await (before
      ? this.send('PutItem', { TableName, Item: before })
      : this.send('DeleteItem', { TableName, Key: key }));
  }
}
