import { forLambda } from '../lambda.js';
import { clients, createHandler } from '../reconcile.js';

export const handler = forLambda(createHandler, clients);
