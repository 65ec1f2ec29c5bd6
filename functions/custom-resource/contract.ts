/** The properties of the custom resource. All are text, because CloudFormation turns numbers and booleans into text. */
export interface RecordProperties {
  ApiFunction: string;
  /** The manifest, as JSON. */
  Document: string;
  OnRemoval: 'Retain' | 'Delete';
  /** How long to wait for `Ready`. `0` does not wait. */
  WaitSeconds: string;
}

/** Lambda allows the function 15 minutes, and we must still answer CloudFormation after the wait. */
export const MAX_WAIT_SECONDS = 14 * 60;

/** The label that says which CloudFormation resource declared a record last. */
export const DECLARED_BY = 'cloudformation-resource';

/** The environment variable with the ARN of the state machine that invokes the function again after a wait. */
export const WAITER_VARIABLE = 'EBS_RECONCILER_WAITER';
