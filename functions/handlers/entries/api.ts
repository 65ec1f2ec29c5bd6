import { clients, createHandler } from '../api.js';
import { forLambda } from '../lambda.js';

export const handler = forLambda(createHandler, clients);
