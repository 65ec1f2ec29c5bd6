import { synthesizeTemplate } from '../infra/template.js';
import type { ResolvedTemplate } from '../sandbox/iam/index.js';
import { Rig } from '../sandbox/rig/index.js';
import { resolveTemplate, type Template } from '../sandbox/wire/template.js';
import { KEY } from './people/props.js';
import { DEPLOYMENT, NEIGHBOUR, TAKE_OVER } from './stage.js';

/** The stacks of both deployments, for their roles. It loads CDK, so a search calls it once and its threads never. */
export function synthesizeTemplates(): ResolvedTemplate[] {
  const { config } = new Rig().cloud;
  return [DEPLOYMENT, NEIGHBOUR].map((deployment) =>
    resolveTemplate(synthesizeTemplate({ deployment, takeOver: [TAKE_OVER], kmsKeyArns: [KEY] }) as Template, config),
  );
}
