import { DeleteItemCommand, DynamoDBClient, ListTablesCommand } from '@aws-sdk/client-dynamodb';
import type { CreateVolumeRequest } from '@aws-sdk/client-ec2';
import { TAG } from '../../../functions/core/ebs/tags.js';
import { TABLE } from '../../../functions/core/reconcile/settings.js';
import { MINUTE } from '../../../functions/core/util/time.js';
import type { Scene, Stage } from '../stage.js';

export const lostRecords: Scene = {
  title: 'Lose the records in the middle of a create',
  async play(stage) {
    stage.say('In Mesos (MESOS-9540), such a volume had to be imported before it could be destroyed.');
    const stop = await loseRecordsOnCreate(stage);
    await stage.ebsctl('apply -f examples/demo/orphans.yaml');
    stage.say('Both records vanish from the table just as EC2 creates their volumes.');
    await stage.skip(15 * MINUTE);
    stop();

    const [wanted, unwanted] = [await stage.ec2.only('wanted'), await stage.ec2.only('unwanted')];
    stage.check(
      wanted.state === 'available' && unwanted.state === 'available',
      'Neither volume was deleted, because nobody asked for that.',
    );
    await stage.ebsctl('scan --tag team=analytics -o ids');

    stage.say('Import the first volume, to manage it again.');
    await stage.ebsctl(`import ${wanted.id} --name wanted`);
    await stage.settle('wanted');
    stage.check(
      (await stage.ec2.only('wanted')).id === wanted.id,
      'The record has the same volume, and no duplicate was created.',
    );

    stage.say('Destroy the second volume, without importing it.');
    await stage.ebsctl(`destroy ${unwanted.id} --yes`);
    await stage.until('it is destroyed', async () => !(await stage.ec2.find(unwanted.id)));
    stage.check(await stage.ec2.hasSnapshotOf(unwanted.id), 'It is gone, and a final snapshot remains.');
  },
};

/** Deletes a volume's record from the table just before CreateVolume replies. Returns a function that stops this. */
async function loseRecordsOnCreate({ sandbox }: Stage): Promise<() => void> {
  const dynamo = new DynamoDBClient({ ...sandbox.aws });
  const [TableName] = (await dynamo.send(new ListTablesCommand())).TableNames ?? [];
  const loseRecord = (name = '') => {
    const Key = { [TABLE.partitionKey]: { S: 'Volume' }, [TABLE.sortKey]: { S: name } };
    return dynamo.send(new DeleteItemCommand({ TableName, Key }));
  };
  return sandbox.intercept(({ action, input }) => {
    if (action !== 'CreateVolume') return undefined;
    const tags = (input as CreateVolumeRequest).TagSpecifications?.[0]?.Tags;
    return { beforeReply: () => loseRecord(tags?.find(({ Key }) => Key === TAG.name)?.Value) };
  });
}
