/** Ends a `switch` over a union. If the union gains a member that has no case, the call no longer compiles. */
export function unreachable(value: never): never {
  throw new TypeError(`No case handles ${JSON.stringify(value)}.`);
}
