import { describe, expect, it } from 'vitest';
import { compilePattern } from '../../sandbox/wire/event-pattern.js';
import { resolveTemplate } from '../../sandbox/wire/template.js';

describe('event patterns', () => {
  const event = {
    source: 'aws.ec2',
    resources: ['a', 'b'],
    none: [],
    detail: { state: 'running', code: 16, gone: null },
  };

  it.each([
    [{ source: ['aws.ssm', 'aws.ec2'], detail: { state: ['running'] } }, true],
    [{ source: ['aws.ec2'], detail: { state: ['stopped'] } }, false],
    [{ resources: ['b'] }, true],
    [{ detail: { code: ['16'] } }, false],
    [{ detail: { gone: [null] } }, true],
    [{ detail: { other: [null] } }, false],
    [{ source: [{ prefix: 'aws.' }], detail: { state: [{ suffix: 'ing' }] } }, true],
    [{ detail: { state: [{ 'anything-but': ['running', 'stopped'] }] } }, false],
    [{ detail: { state: [{ 'anything-but': { prefix: 'stop' } }] } }, true],
    [{ detail: { other: [{ 'anything-but': 'x' }] } }, false],
    [{ none: [{ exists: false }], other: { deep: [{ exists: false }] }, source: [{ exists: true }] }, true],
    [{ $or: [{ source: ['x'] }, { resources: ['a'] }] }, true],
  ])('match %j: %s', (pattern, expected) => {
    expect(compilePattern(pattern)(event)).toBe(expected);
  });

  it('are refused when the sandbox could only guess', () => {
    expect(() => compilePattern({ code: [{ numeric: ['>', 1] }] })).toThrow('cannot match');
    expect(() => compilePattern({ source: 'aws.ec2' })).toThrow('source must be');
  });
});

describe('intrinsics', () => {
  const Table = { Type: 'AWS::DynamoDB::Table' };
  const resolve = (Value) =>
    resolveTemplate(
      { Resources: { Table, User: { Type: 'Any', Properties: { Value } } } },
      { region: 'r', account: '1' },
    ).Resources.User.Properties.Value;

  it.each([
    [{ Ref: 'Table' }, 'Table'],
    [{ 'Fn::Join': ['/', [{ 'Fn::GetAtt': ['Table', 'Arn'] }, 'x']] }, 'arn:aws:dynamodb:r:1:table/Table/x'],
    [{ 'Fn::Select': [3, { 'Fn::Split': [':', { Ref: 'AWS::StackId' }] }] }, 'r'],
    [{ 'Fn::Sub': `$\{AWS::AccountId}-$\{Table}` }, '1-Table'],
  ])('resolve %j', (intrinsic, value) => {
    expect(resolve(intrinsic)).toBe(value);
  });

  it.each([{ Ref: 'Missing' }, { 'Fn::ImportValue': 'x' }])('refuse %j', (intrinsic) => {
    expect(() => resolve(intrinsic)).toThrow('cannot resolve');
  });
});
