import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { claims, EBSCTL, OFFLINE, openSandbox, runBuilt } from './ebsctl.js';

const KEYS = { AWS_ACCESS_KEY_ID: 'test', AWS_SECRET_ACCESS_KEY: 'test' };
const REGION = { AWS_REGION: 'us-east-1' };

it('plays the demo to its end, with no credentials', { timeout: 600_000 }, async () => {
  const { code, stdout, stderr } = await runBuilt('demo');
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/All \d+ scenes ended as they should/);
  // The backoff is capped at five minutes, by the sandbox's clock.
  expect(stdout).not.toMatch(/Next try in \d\dm/);
  expect(stdout).not.toContain('\u001b');
});

it('starts a sandbox whose exports are all that another command needs', async () => {
  const child = spawn(process.execPath, [EBSCTL, 'sandbox'], { env: OFFLINE });
  onTestFinished(() => void child.kill('SIGKILL'));
  const [exports] = await once(child.stdout, 'data');
  const messages = text(child.stderr);
  const env = Object.fromEntries(
    [...String(exports).matchAll(/^export (\w+)=(.*)$/gm)].map(([, name, value]) => [name, value]),
  );

  expect(await runBuilt('apply -f - --wait', env, claims('data'))).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^volume\/data created \(3 GiB\)\nvolume\/data ready \(vol-/),
  });
  child.kill('SIGINT');
  expect(await once(child, 'exit')).toEqual([0, null]);
  expect(await messages).toContain('The sandbox is ready');
});

describe('one sentence with the fix', () => {
  function expectSentence({ code, stdout, stderr }, fix) {
    expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
    expect(stderr).toMatch(/^[^\n]+\.\n$/);
    expect(stderr).not.toContain('. ');
    expect(stderr).toContain(fix);
  }

  it.each([
    ['credentials', REGION, 'aws configure'],
    ['a region', KEYS, '--region'],
    ['anything at the endpoint', { ...KEYS, ...REGION }, 'AWS_ENDPOINT_URL'],
  ])('is the answer without %s', async (_, env, fix) => {
    expectSentence(await runBuilt('get volumes', env), fix);
  });

  it('is the answer without a deployment', async () => {
    const { sandbox } = await openSandbox();
    expectSentence(await runBuilt('get volumes --deployment staging', sandbox.env), 'npx cdk deploy');
  });
});

it('names the line of a bad document, and stores none of the others', async () => {
  const { sandbox, ebsctl } = await openSandbox();
  const bad = 'apiVersion: ebs-reconciler/v1\nkind: Volume\nmetadata: { name: bad }\nspec:\n  size: 10\n';
  const { code, stderr } = await runBuilt('apply -f -', sandbox.env, `${claims('good')}---\n${bad}`);
  expect(code).not.toBe(0);
  expect(stderr).toMatch(/:10: spec\.size.*10Gi/);
  expect(JSON.parse(await ebsctl('get volumes -o json'))).toEqual({ items: [] });
});
