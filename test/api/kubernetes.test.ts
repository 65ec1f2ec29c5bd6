import { describe, expect, it } from 'vitest';
import { createWorld } from '../support/world.js';

const claim = (metadata, spec = {}) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata,
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '100Gi' } }, ...spec },
});
const storageClass = (parameters, fields = {}) => ({
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name: 'fast' },
  provisioner: 'ebs.csi.aws.com',
  parameters,
  ...fields,
});
const fast = (name, storage = '100Gi') =>
  claim({ name }, { storageClassName: 'fast', resources: { requests: { storage } } });

async function apply(world, ...documents) {
  const result = await world.call('apply', { documents });
  await world.advance('30s');
  return { ...result, said: result.warnings.map(({ message }) => message).join('\n') };
}

describe('Kubernetes objects, through the API', () => {
  it("make a volume with the class's parameters, topology and reclaim policy, in any order", async () => {
    const world = createWorld();
    const allowedTopologies = [
      { matchLabelExpressions: [{ key: 'topology.kubernetes.io/zone', values: ['us-east-1b'] }] },
    ];
    const parameters = { type: 'gp3', iops: '5000', throughput: '300', tagSpecification_1: 'team=pay' };
    const items = [
      claim({ name: 'data', namespace: 'shop' }, { storageClassName: 'fast' }),
      { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'shop' } },
      storageClass(parameters, { allowedTopologies, reclaimPolicy: 'Retain' }),
    ];
    const list = { apiVersion: 'v1', kind: 'List', items };
    expect((await apply(world, list)).said).toMatch(/Skipped.*Deployment/);
    expect((await apply(world, list)).items.map(({ change }) => change)).toEqual(['unchanged', 'unchanged']);

    await world.delete('shop.data');
    await world.advance('10m');
    expect(world.ec2.volumes()).toMatchObject([
      { zone: 'us-east-1b', sizeGiB: 100, iops: 5000, throughput: 300, encrypted: true, tags: { team: 'pay' } },
    ]);
  });

  it.each(['alpha', 'beta'])('find an in-tree class by the %s annotation', async (stage) => {
    const world = createWorld();
    await apply(world, storageClass({}, { provisioner: 'kubernetes.io/aws-ebs' }));
    await apply(
      world,
      claim({ name: 'data', annotations: { [`volume.${stage}.kubernetes.io/storage-class`]: 'fast' } }),
    );
    expect(world.ec2.volumes()).toMatchObject([{ type: 'gp2' }]);
  });

  it('give iopsPerGB to claims of later requests, within the limits', async () => {
    const world = createWorld();
    expect((await apply(world, storageClass({ type: 'io1', iopsPerGB: '10' }))).warnings).toEqual([]);
    await apply(world, fast('large'));
    await apply(world, fast('small', '4Gi'));
    expect(world.ec2.volumes().map(({ iops }) => iops)).toEqual([1000, 100]);
  });

  it('fall back to the defaults for an unknown class, with a warning', async () => {
    const world = createWorld();
    expect((await apply(world, fast('data'))).said).toContain('fast is unknown');
    expect((await apply(world, fast('data'))).items).toMatchObject([{ change: 'unchanged' }]);
    await apply(world, storageClass({ type: 'gp2' }), fast('data'));
    expect(world.ec2.volumes()).toMatchObject([{ type: 'gp3', sizeGiB: 100 }]);
  });

  it('grow with the claim', async () => {
    const world = createWorld();
    await apply(world, storageClass({}), fast('data'));
    await apply(world, fast('data', '150Gi'));
    expect(world.ec2.volumes()).toMatchObject([{ sizeGiB: 150 }]);
  });

  it('warn that a bound claim makes a new, empty volume', async () => {
    const { said } = await apply(createWorld(), claim({ name: 'data' }, { volumeName: 'pvc-1' }));
    expect(said).toMatch(/new, empty volume.*ebsctl import/);
  });

  it('store nothing when one claim is ReadWriteMany', async () => {
    const world = createWorld();
    const shared = claim({ name: 'shared' }, { accessModes: ['ReadWriteMany'] });
    await expect(apply(world, storageClass({}), fast('data'), shared)).rejects.toThrow(/one host at a time/);
    expect([await world.names(), await world.names('Pool')]).toEqual([[], []]);
  });
});
