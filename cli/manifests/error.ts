const SHOWN_PROBLEMS = 50;

/** The files cannot be applied. Each line of the message is `file:line: what is wrong, and the fix`. */
export class ManifestError extends Error {
  override readonly name = 'ManifestError';

  constructor(readonly problems: string[]) {
    const hidden = problems.length - SHOWN_PROBLEMS;
    super([...problems.slice(0, SHOWN_PROBLEMS), ...(hidden > 0 ? [`... and ${hidden} more.`] : [])].join('\n'));
  }
}

/** Stops the reading of one file, at a place in its text. */
export class TextError extends Error {
  constructor(
    readonly offset: number,
    message: string,
  ) {
    super(message);
  }
}
