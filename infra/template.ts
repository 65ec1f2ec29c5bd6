import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, DefaultStackSynthesizer } from 'aws-cdk-lib';
import { BUNDLES } from './bundled-function.js';
import { createStack, type DeploymentOptions } from './stack.js';

/** Fills `folder` with empty bundles, for a synthesis that is read and never deployed. */
export function writeEmptyBundles(folder: string): string {
  for (const bundle of BUNDLES) {
    mkdirSync(join(folder, bundle), { recursive: true });
    writeFileSync(join(folder, bundle, 'index.mjs'), `// ${bundle}\n`);
  }
  return folder;
}

/** Synthesizes the template from which the sandbox is wired. The bundles are empty, so this needs no build. */
export function synthesizeTemplate(options: DeploymentOptions = {}): object {
  const scratch = mkdtempSync(join(tmpdir(), 'ebs-reconciler-template-'));
  try {
    const app = new App({
      outdir: join(scratch, 'out'),
      analyticsReporting: false,
      autoSynth: false,
      // This validation would add seconds to every build, and `cdk synth` runs it anyway.
      builtinCloudFormationValidation: false,
    });
    const stack = createStack(
      app,
      { bundleDirectory: writeEmptyBundles(join(scratch, 'bundles')), ...options },
      { synthesizer: new DefaultStackSynthesizer({ generateBootstrapVersionRule: false }) },
    );
    return app.synth().getStackArtifact(stack.artifactId).template;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
