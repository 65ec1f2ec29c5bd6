import PBAC from 'pbac';

type OneOrMore<T> = T | T[];
type Condition = Record<string, Record<string, OneOrMore<string | boolean>>>;

export interface Statement {
  Effect: 'Allow' | 'Deny';
  Action: OneOrMore<string>;
  Resource: OneOrMore<string>;
  Condition?: Condition;
}

/** Condition keys, in lower case, as IAM ignores their case. */
export type Context = Record<string, OneOrMore<string> | undefined>;

/** One action on one resource. A call is allowed when all of its checks are. */
export interface Check {
  action: string;
  resource: string;
  context: Context;
}

const UNDERSTOOD = ['Sid', 'Effect', 'Action', 'Resource', 'Condition'];

const list = <T>(value: OneOrMore<T>): T[] => (Array.isArray(value) ? value : [value]);

/**
 * The library pbac matches actions and resources, compares values and lets a deny win. We replace its evaluation of
 * conditions, which reads only an operator's first key, cuts keys at their second colon, and never finds a key absent.
 */
class Evaluator extends PBAC<Context> {
  constructor(statements: Statement[]) {
    super([{ Statement: statements }], { validateSchema: false, validatePolicies: false });
  }

  override evaluateCondition(condition: Condition | undefined, context: Context): boolean {
    return Object.entries(condition ?? {}).every(([operator, keys]) =>
      Object.entries(keys).every(([key, wanted]) =>
        this.holds(operator, list(context[key.toLowerCase()] ?? []), list(wanted).map(String)),
      ),
    );
  }

  private holds(operator: string, actual: string[], wanted: string[]): boolean {
    if (operator === 'Null') return wanted.includes(String(actual.length === 0));
    const [, quantifier, name = ''] = /^(?:(ForAllValues|ForAnyValue):)?(.*)$/.exec(operator) ?? [];
    const compare = this.conditions[name.replace('Not', '')];
    if (!compare || name.endsWith('IfExists'))
      throw new Error(`The sandbox does not know the IAM operator ${operator}.`);

    const negated = name.includes('Not');
    const fits = (value: string): boolean => wanted.some((each) => compare.call(this, value, each)) !== negated;
    if (quantifier === 'ForAllValues' || (negated && !quantifier)) return actual.every(fits);
    return actual.some(fits);
  }
}

type Decide = (check: Check) => boolean;

/** All the statements of one role. */
export class Policy {
  private readonly statements: Statement[];
  private readonly byAction = new Map<string, Decide>();

  constructor(statements: Statement[]) {
    const unknown = statements.flatMap(Object.keys).find((field) => !UNDERSTOOD.includes(field));
    if (unknown) throw new Error(`The sandbox does not know the IAM field ${unknown}.`);
    this.statements = statements.map((each) => ({ ...each, Action: list(each.Action) }));
  }

  allows(check: Check): boolean {
    const decide = this.byAction.get(check.action) ?? this.compile(check.action);
    return decide(check);
  }

  /** pbac builds a regular expression for each comparison, so to save time we give it only this action's statements. */
  private compile(action: string): Decide {
    const matcher = new Evaluator([]);
    const relevant = this.statements.filter((each) => matcher.evaluateAction(list(each.Action), action));
    const evaluator = new Evaluator(relevant.map((each) => ({ ...each, Action: [action] })));
    const answers = new Map<string, boolean>();
    const byResourceAlone: Decide = (check) => {
      const answer = answers.get(check.resource) ?? evaluator.evaluate(check);
      answers.set(check.resource, answer);
      return answer;
    };
    const decide: Decide = relevant.some((each) => each.Condition)
      ? (check) => evaluator.evaluate(check)
      : byResourceAlone;
    this.byAction.set(action, decide);
    return decide;
  }
}
