// Only for test/rules, until it imports from test/support.
export * from '../support/ec2-truth.js';
