// A user's CDK app. install.test.ts copies it beside the installed package.
import { App, Stack } from 'aws-cdk-lib';
import { Instance, InstanceType, MachineImage, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Client } from 'ebs-reconciler';
import { EbsReconciler, ManagedVolume, type ManagedVolumeProps } from 'ebs-reconciler/cdk';

const stack = new Stack(new App(), 'Shop');
const host = new Instance(stack, 'Host', {
  vpc: new Vpc(stack, 'Vpc', { natGateways: 0, restrictDefaultSecurityGroup: false }),
  instanceType: new InstanceType('m7g.large'),
  machineImage: MachineImage.latestAmazonLinux2023(),
});

const reconciler = new EbsReconciler(stack, 'Ebs');
reconciler.allowHost(host);
new ManagedVolume(stack, 'Data', {
  reconciler,
  name: 'pg-data',
  spec: { size: '100Gi', attach: { instance: host.instanceId }, mount: { path: '/data' } },
});

// @ts-expect-error: if this compiled, the package's types would be checking nothing.
export const wrong: ManagedVolumeProps['spec'] = { type: 'gp9' };

export const sizeOf = async (name: string): Promise<number | undefined> =>
  (await new Client().get('Volume', name)).status.sizeGiB;
