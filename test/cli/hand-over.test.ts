import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { lambdaError, manifest, page, refusal, standIn, volume } from './stand-in.js';

/** An API that accepts all but volumes tagged `keep`, and for real only those that were handed over. */
async function account(options, overrides = {}) {
  const taken = [];
  const judge = (volumeId, dryRun) => {
    const { tags } = ec2.volume(volumeId);
    const isAccepted = !(TAG.keep in tags) && (dryRun || tags[TAG.deployment] === 'default');
    if (isAccepted && !dryRun) taken.push(volumeId);
    return { volumeId, change: isAccepted ? 'accepted' : 'refused', message: 'Judged.', sizeGiB: 100, monthlyUsd: 8 };
  };
  const { cloud, ebsctl } = await standIn(
    {
      list: () => page(),
      inventory: () => page(),
      destroy: ({ volumeIds, dryRun }) => page(...volumeIds.map((id) => judge(id, dryRun))),
      apply: ({ documents, dryRun }) =>
        documents.every(({ spec }) => judge(spec.volumeId, dryRun).change === 'accepted')
          ? { items: documents.map(({ kind, metadata }) => ({ kind, ...metadata, change: 'created' })), warnings: [] }
          : refusal('Refused', 'It is kept.'),
      ...overrides,
    },
    options,
  );
  const { ec2 } = cloud;
  return { cloud, ec2, ebsctl, taken, ownerOf: (id) => ec2.volume(id).tags[TAG.deployment] };
}

const importing = (...ids) => ({
  input: ids.map((volumeId, n) => JSON.stringify(manifest(`v${n}`, { volumeId }))).join('\n---\n'),
});

describe('destroy', () => {
  it('tags only what may be taken, reports each volume and the cost, and fails if any was refused', async () => {
    const { ec2, ebsctl, taken, ownerOf } = await account();
    const ids = [{}, { [TAG.keep]: '' }, { [TAG.deployment]: 'blue' }].map((tags) => ec2.seedVolume({ tags }));

    const { code, stdout, stderr } = await ebsctl('destroy - --yes', { input: `\ufeff${ids.join('\r\n')}\r\n` });
    expect(ids.map(ownerOf)).toEqual(['default', undefined, 'blue']);
    expect(taken).toEqual([ids[0]]);
    expect(code).toBe(1);
    expect(stdout).toMatch(/will go.*\n.*refused.*\n.*refused.*"blue"/);
    expect(stderr).toBe('1 volume will go: 100 GiB, $8.00 a month at list prices. 2 refused.\n');
  });

  it('tags a fleet with few calls', async () => {
    const { cloud, ec2, ebsctl, taken } = await account();
    const ids = Array.from({ length: 450 }, () => ec2.seedVolume());
    expect((await ebsctl(['destroy', '--yes', ...ids])).code).toBe(0);
    expect(taken).toEqual(ids);
    expect(cloud.counts.calls).toEqual({ DescribeVolumes: 3, CreateTags: 3 });
  });

  it.each([
    ['--dry-run --yes', {}],
    ['--grace 1d', {}],
    ['--grace 1d', { isTTY: true, input: 'n\n' }],
  ])('changes nothing with %s and %o', async (flags, options) => {
    const { ec2, ebsctl, taken, ownerOf } = await account();
    const id = ec2.seedVolume();
    const { stdout, stderr } = await ebsctl(`destroy ${id} ${flags}`, options);
    expect(stdout + stderr).toContain('1 volume would go');
    expect([ownerOf(id), taken]).toEqual([undefined, []]);
  });

  it('says so when the caller may not tag', async () => {
    const { ec2, ebsctl, taken } = await account({ denied: ['CreateTags'] });
    const result = await ebsctl(`destroy ${ec2.seedVolume()} --yes`);
    expect(result).toMatchObject({ code: 1, stdout: expect.stringContaining('ec2:CreateTags') });
    expect(taken).toEqual([]);
  });

  it('tags nothing for a caller who may only read', async () => {
    const destroy = ({ volumeIds }, name) =>
      name.endsWith('-api')
        ? lambdaError(403, 'AccessDeniedException')
        : page({ volumeId: volumeIds[0], change: 'accepted' });
    const { ec2, ebsctl, ownerOf } = await account({}, { destroy });
    const id = ec2.seedVolume();
    expect((await ebsctl(`destroy ${id} --yes`)).code).toBe(1);
    expect(ownerOf(id)).toBeUndefined();
  });
});

describe('import', () => {
  const attached = (ec2) => {
    const id = ec2.seedVolume();
    ec2.attach(id, ec2.launch(), { deleteOnTermination: true });
    return id;
  };

  it('makes a data volume outlive its instance (R16)', async () => {
    const { ec2, ebsctl, taken } = await account();
    const id = attached(ec2);
    expect(await ebsctl(`import ${id} --name data`)).toMatchObject({ code: 0, stdout: 'volume/data created\n' });
    ec2.terminate(ec2.volume(id).attachments[0].instanceId);
    expect([ec2.volume(id)?.state, taken]).toEqual(['available', [id]]);
  });

  it('says so when it could not (R16)', async () => {
    const { ec2, ebsctl } = await account({ denied: ['ModifyInstanceAttribute'] });
    expect(await ebsctl(`import ${attached(ec2)} --name data`)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('could not clear DeleteOnTermination'),
    });
  });

  it('leaves a root volume to go with its instance', async () => {
    const { ec2, ebsctl } = await account();
    const [{ volumeId }] = ec2.instance(ec2.launch()).attachments;
    expect((await ebsctl(`import ${volumeId} --name root`)).code).toBe(0);
    expect(ec2.volume(volumeId).attachments[0].deleteOnTermination).toBe(true);
  });

  it('never replaces the spec of an existing record', async () => {
    const { ec2, ebsctl, taken } = await account({}, { list: () => page(volume('data', { volumeId: held })) });
    const held = ec2.seedVolume();
    expect((await ebsctl(`import ${held} --name data`)).stdout).toBe('volume/data unchanged\n');
    expect((await ebsctl(`import ${ec2.seedVolume()} --name data`)).code).toBe(1);
    expect(taken).toEqual([]);
  });
});

describe('manifests with spec.volumeId', () => {
  it.each([{ [TAG.keep]: '' }, { [TAG.deployment]: 'blue' }])(
    'hand nothing over when one volume has %o',
    async (tags) => {
      const { ec2, ebsctl, taken, ownerOf } = await account();
      const free = ec2.seedVolume();
      expect((await ebsctl('apply -f -', importing(free, ec2.seedVolume({ tags })))).code).toBe(1);
      expect([ownerOf(free), taken]).toEqual([undefined, []]);
    },
  );

  it('hand nothing over in a diff', async () => {
    const { ec2, ebsctl, ownerOf } = await account();
    const id = ec2.seedVolume();
    expect((await ebsctl('diff -f -', importing(id))).code).toBe(1);
    expect(ownerOf(id)).toBeUndefined();
  });

  it('need no EC2 rights once a record holds the volume', async () => {
    const inventory = ({ volumeIds }) => page({ volumeId: volumeIds[0], owner: { kind: 'Volume', name: 'v0' } });
    const { ec2, ebsctl } = await account({ denied: ['DescribeVolumes', 'CreateTags'] }, { inventory });
    const id = ec2.seedVolume({ tags: { [TAG.deployment]: 'default' } });
    expect((await ebsctl('apply -f -', importing(id))).code).toBe(0);
  });
});
