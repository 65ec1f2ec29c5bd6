import { App } from 'aws-cdk-lib';
import { readContext } from './context.js';
import { createStack } from './stack.js';

const app = new App();
try {
  createStack(
    app,
    readContext((key) => app.node.tryGetContext(key)),
  );
} catch (error) {
  // For a mistake in a `-c` option, the message is enough, so we print no stack trace.
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
}
app.synth();
