import type { Cell, Channel } from '../output.js';

/** Rows on a terminal that each `draw` replaces. */
export class LiveRows {
  private height = 0;

  constructor(private readonly channel: Channel) {}

  /**
   * To redraw, we move the cursor back up, which works only over lines that neither wrapped nor scrolled away. So we
   * cut the rows to the terminal's width and height.
   */
  draw(rows: Cell[][]): void {
    const { stream } = this.channel;
    const room = Math.max((stream.rows || 24) - 2, 1);
    const lines = this.channel.layOut(rows.slice(0, room), (stream.columns || 80) - 1);
    if (rows.length > room) lines.push(`and ${rows.length - room} more`);
    // Wide characters can still pass the right edge, so we turn the terminal's wrapping off while we write.
    this.channel.write(`${this.erasure()}\u001b[?7l${lines.map((line) => `${line}\n`).join('')}\u001b[?7h`);
    this.height = lines.length;
  }

  clear(): void {
    this.channel.write(this.erasure());
    this.height = 0;
  }

  private erasure(): string {
    return this.height > 0 ? `\u001b[${this.height}A\r\u001b[J` : '';
  }
}

/** Breaks the last cell of each row over more rows, so that the table fits `width` with nothing cut off. */
export function wrapLastCell(rows: Cell[][], width: number): Cell[][] {
  const lengthOf = (cell: Cell) => (typeof cell === 'object' ? cell.text : String(cell)).length;
  const indent = (rows[0] ?? [])
    .slice(0, -1)
    .reduce<number>((sum, _, column) => sum + 2 + Math.max(...rows.map((row) => lengthOf(row[column]))), 0);
  const room = Math.max(width - indent, 20);
  const pieces = new RegExp(`\\S.{0,${room - 1}}(?=\\s|$)|\\S{1,${room}}`, 'gs');
  return rows.flatMap((row) => {
    const last = row.at(-1);
    if (typeof last !== 'string' || last.length <= room) return [row];
    const lead = row.slice(0, -1);
    return (last.match(pieces) ?? []).map((piece, n) => [...lead.map((cell) => (n === 0 ? cell : '')), piece]);
  });
}
