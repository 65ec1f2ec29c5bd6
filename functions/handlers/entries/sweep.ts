import { forLambda } from '../lambda.js';
import { clients, createHandler } from '../sweep.js';

export const handler = forLambda(createHandler, clients);
