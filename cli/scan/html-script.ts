/**
 * The script that runs in the HTML report. It draws one page of rows at a time, so that 10,000 volumes stay fast. It
 * writes only through `textContent`, so a tag is never read as markup. A cell is either its text or `[text, number to
 * sort by]`.
 */
export const PAGE_SCRIPT = `
const ROWS_A_PAGE = 100;
const byId = (id) => document.getElementById(id);
const headers = [...document.querySelectorAll('th')];
const bars = [...document.querySelectorAll('button.bar')];
const column = (title) => headers.findIndex((header) => header.textContent === title);
const [VERDICT, OWNER, COST] = ['Verdict', 'Owner', 'A month'].map(column);
const textOf = (cell) => (Array.isArray(cell) ? cell[0] : cell);
const whole = new Intl.NumberFormat('en-US');
const usd = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' });
const collator = new Intl.Collator('en', { numeric: true });

const rows = JSON.parse(byId('rows').textContent);
for (const row of rows) row.text = [...row.cells.map(textOf), row.tags].join(' ').toLowerCase();
let shown = rows;
let page = 0;
let owner;

function draw() {
  const first = page * ROWS_A_PAGE;
  const slice = shown.slice(first, first + ROWS_A_PAGE);
  byId('body').replaceChildren(...slice.map(({ cells, tags }) => {
    const line = document.createElement('tr');
    cells.forEach((cell, index) => {
      const box = line.insertCell();
      box.textContent = textOf(cell);
      box.title = index === 0 ? tags : textOf(cell);
      box.className = headers[index].className;
      if (index === VERDICT) box.dataset.verdict = cell;
    });
    return line;
  }));
  const cost = usd.format(shown.reduce((sum, { cells }) => sum + cells[COST][1], 0));
  const range = [first + 1, first + slice.length].map(whole.format).join(' to ');
  byId('count').textContent =
    shown.length === 0 ? 'No volume matches.' : range + ' of ' + whole.format(shown.length) + ', costing ' + cost + ' a month';
  byId('previous').disabled = page === 0;
  byId('next').disabled = first + ROWS_A_PAGE >= shown.length;
}

function filter() {
  const words = byId('search').value.toLowerCase().split(/\\s+/);
  const verdict = byId('verdict').value;
  shown = rows.filter(({ cells, text }) =>
    (!verdict || cells[VERDICT] === verdict) &&
    (owner === undefined || cells[OWNER] === owner) &&
    words.every((word) => text.includes(word)));
  page = 0;
  draw();
}

headers.forEach((header, index) => header.addEventListener('click', () => {
  const isNumber = header.className === 'number';
  const was = header.getAttribute('aria-sort');
  const descending = was ? was === 'ascending' : isNumber;
  for (const other of headers) other.removeAttribute('aria-sort');
  header.setAttribute('aria-sort', descending ? 'descending' : 'ascending');
  const sign = descending ? -1 : 1;
  // What is not known goes last either way: it is neither the longest nor the shortest.
  const compare = isNumber
    ? (a, b) => (a[1] === null) - (b[1] === null) || sign * (a[1] - b[1])
    : (a, b) => (a === '') - (b === '') || sign * collator.compare(a, b);
  rows.sort((a, b) => compare(a.cells[index], b.cells[index]));
  filter();
}));

for (const bar of bars) bar.addEventListener('click', () => {
  const label = bar.querySelector('bdi').textContent;
  owner = owner === label ? undefined : label;
  for (const other of bars) other.setAttribute('aria-pressed', other === bar && owner !== undefined);
  filter();
});

byId('search').addEventListener('input', filter);
byId('verdict').addEventListener('change', filter);
byId('previous').addEventListener('click', () => { page--; draw(); });
byId('next').addEventListener('click', () => { page++; draw(); });
filter();
`;
