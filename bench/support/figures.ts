/** One line of the report. The figures that have a limit decide the exit code. */
export interface Figure {
  measure: string;
  value: number;
  atMost?: number;
}

export const figure = (measure: string, value: number, atMost?: number): Figure => ({ measure, value, atMost });

/** Returns the figures that miss their limit. A figure that could not be computed (NaN) counts as a miss. */
export const misses = (figures: Figure[]): Figure[] =>
  figures.filter(({ value, atMost }) => atMost !== undefined && !(value <= atMost));

export const median = (values: number[]): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;

export function formatFigures(figures: Figure[]): string {
  const width = Math.max(...figures.map(({ measure }) => measure.length));
  const missed = misses(figures);
  const line = (each: Figure) => {
    const shown = each.value.toLocaleString('en-US', { maximumSignificantDigits: 4 });
    const limit =
      each.atMost === undefined ? '' : `  ${missed.includes(each) ? 'MISSED' : 'ok'}, at most ${each.atMost}`;
    return `  ${each.measure.padEnd(width)}  ${shown.padStart(10)}${limit}`;
  };
  return figures.map(line).join('\n');
}
