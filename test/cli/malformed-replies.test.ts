import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { hostTag } from '../../functions/core/ebs/tags.js';
import { VERSION } from '../../functions/core/reconcile/settings.js';
import { MALFORMED } from '../adapters/malformed.js';
import { ebsctl, page, standIn, volume } from './stand-in.js';

/** An account with one idle volume and one host, behind a proxy. `tamper` answers for the one action that is named. */
async function behindProxy(action, tamper) {
  const account = await standIn({
    status: () => ({ deployment: 'default', version: VERSION, formatVersion: 1 }),
    list: () => page(volume('data', {}, {}, { attach: { instance }, mount: { path: '/data' } })),
    inventory: () => page(),
    destroy: ({ volumeIds }) => page(...volumeIds.map((volumeId) => ({ volumeId, change: 'accepted', message: '' }))),
  });
  const { ec2 } = account.cloud;
  const instance = ec2.launch({ tags: { [hostTag('default')]: 'true' } });
  const proxy = createServer(async (request, response) => {
    const body = await text(request);
    const asked = request.headers['x-amz-target']?.split('.')[1] ?? new URLSearchParams(body).get('Action');
    const { host: _host, connection: _connection, ...headers } = request.headers;
    const reply = await fetch(account.env.AWS_ENDPOINT_URL + request.url, { method: 'POST', headers, body });
    if (asked === action) return tamper(response, await reply.text());
    response
      .writeHead(reply.status, { 'content-type': reply.headers.get('content-type') ?? '' })
      .end(await reply.text());
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  onTestFinished(() => void proxy.close().closeAllConnections());
  const env = { ...account.env, AWS_ENDPOINT_URL: `http://127.0.0.1:${proxy.address().port}` };
  return { ec2, volumeId: ec2.seedVolume(), run: (line) => ebsctl(line, { env }) };
}

describe.each(['an HTML page', 'an empty body'])('when a listing is answered with %s', (name) => {
  it.each([
    ['scan', 'DescribeVolumes'],
    ['scan -o manifests', 'DescribeVolumes'],
    ['scan --all-regions', 'DescribeRegions'],
  ])('%s fails, and does not report an empty account (A5, R20)', async (line, action) => {
    const { run } = await behindProxy(action, MALFORMED[name]);
    expect(await run(line)).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(`${action} failed`) });
  });
});

it.each(['DescribeInstances', 'DescribeInstanceInformation'])(
  'doctor blames no host when %s is answered with an empty body (A5, R20)',
  async (action) => {
    const { stdout } = await (await behindProxy(action, MALFORMED['an empty body'])).run('doctor');
    expect(stdout).toContain(`Not checked: ${action} was answered`);
    expect(stdout).not.toMatch(/no such instance|not registered/);
  },
);

it('a hand-over does not call a volume missing when DescribeVolumes is answered with an HTML page (A5, R20)', async () => {
  const { run, volumeId } = await behindProxy('DescribeVolumes', MALFORMED['an HTML page']);
  expect(await run(`destroy ${volumeId} --yes`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('DescribeVolumes was answered'),
  });
});

it('scan reports the other volumes, and names the one that is listed with no zone (E2)', async () => {
  const withoutFirstZone = (response, xml) =>
    response.end(xml.replace(/<availabilityZone>.*?<\/availabilityZone>/, ''));
  const { run, ec2 } = await behindProxy('DescribeVolumes', withoutFirstZone);
  const all = ec2.volumes({ roots: true }).map(({ id }) => id);
  const { code, stdout, stderr } = await run('scan -o json');
  const [skipped] = /(?<=incomplete data for )vol-\w+(?=. The reply has no AvailabilityZone)/.exec(stderr) ?? [];
  expect(code).toBe(0);
  expect(all).toContain(skipped);
  expect(all.filter((id) => !stdout.includes(id))).toEqual([skipped]);
});
