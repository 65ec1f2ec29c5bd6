import { forLambda } from '../lambda.js';
import { clients, createHandler } from '../on-event.js';

export const handler = forLambda(createHandler, clients);
