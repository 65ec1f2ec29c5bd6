declare module 'pbac' {
  export default class PBAC<Context> {
    constructor(policies: object[], options: { validateSchema: boolean; validatePolicies: boolean });
    conditions: Record<string, ((this: PBAC<Context>, actual: string, wanted: string) => boolean) | undefined>;
    evaluate(request: { action: string; resource: string; context: Context }): boolean;
    evaluateAction(patterns: string[], action: string): string | undefined;
    evaluateCondition(condition: object | undefined, context: Context): boolean;
  }
}
