// A sortable table. Only the rows near the visible ones exist, so that thousands cost no more than hundreds.
'use strict';

class Table {
  static WINDOW = 300;

  /**
   * A column has a `title`, a `cell(row)`, and optionally `unit`, `help`, `key(row)` to sort by, and
   * `rising`.
   */
  constructor(table, columns, count, rowHeight) {
    Object.assign(this, {table, columns, rowHeight, first: 0, chosen: -1});
    this.order = Array.from({length: count}, (_, row) => row);
    this.scroller = table.closest('.scroller');
    this.headers = columns.map((column, index) => {
      const control = button(column.title, () => this.sortBy(index), {title: column.help ?? ''});
      control.append(html('small', {}, column.unit ?? ''));
      control.disabled = !column.key;
      return html('th', {scope: 'col'}, control);
    });
    this.body = html('tbody');
    table.append(html('thead', {}, html('tr', {}, ...this.headers)), this.body);
    table.setAttribute('aria-rowcount', count + 1);
    table.parentNode.style.minHeight = `${count * rowHeight + table.tHead.offsetHeight}px`;
    this.scroller.addEventListener('scroll', () => this.follow());
    this.fill();
  }

  /** Numbers start with the largest, and a second click turns the order. What is unknown stays last. */
  sortBy(index) {
    const column = this.columns[index];
    const before = this.headers[index].getAttribute('aria-sort');
    const rising = before ? before === 'descending' : Boolean(column.rising);
    for (const header of this.headers) header.removeAttribute('aria-sort');
    this.headers[index].setAttribute('aria-sort', rising ? 'ascending' : 'descending');
    const keys = this.order.map((_, row) => column.key(row) ?? NaN);
    const collator = new Intl.Collator('en', {numeric: true});
    const compare = (a, b) => (typeof a === 'string' ? collator.compare(a, b) : a - b) * (rising ? 1 : -1);
    this.order.sort(
      (a, b) => Number.isNaN(keys[a]) - Number.isNaN(keys[b]) || compare(keys[a], keys[b]) || a - b);
    this.first = this.scroller.scrollTop = 0;
    this.fill();
  }

  /** Marks a row, or none for -1, and brings it into sight. */
  choose(row) {
    this.chosen = row;
    if (row >= 0) {
      const top = this.order.indexOf(row) * this.rowHeight;
      const room = this.scroller.clientHeight - this.table.tHead.offsetHeight - this.rowHeight;
      const below = top - this.scroller.scrollTop;
      if (below < 0 || below > room) this.scroller.scrollTop = top - room / 2;
      this.follow();
    }
    for (const line of this.body.rows) line.setAttribute('aria-selected', Number(line.dataset.row) === row);
  }

  /** The row that is `steps` below the chosen one. */
  neighbour(steps) {
    return this.order[clamp(this.order.indexOf(this.chosen) + steps, 0, this.order.length - 1)] ?? -1;
  }

  follow() {
    const stride = Table.WINDOW / 3;
    const top = this.scroller.scrollTop / this.rowHeight;
    const last = Math.max(0, this.order.length - Table.WINDOW);
    const first = clamp((Math.round(top / stride) - 1) * stride, 0, last);
    if (first === this.first) return;
    this.first = first;
    this.fill();
  }

  fill() {
    // The padding stands for the rows above, which are left out.
    this.table.parentNode.style.paddingTop = `${this.first * this.rowHeight}px`;
    const lines = this.order.slice(this.first, this.first + Table.WINDOW).map((row, place) => {
      const attributes = {
        'data-row': row,
        'aria-rowindex': this.first + place + 2,
        'aria-selected': row === this.chosen,
        style: `height: ${this.rowHeight}px`,
      };
      return html('tr', attributes, ...this.columns.map((column) => html('td', {}, column.cell(row))));
    });
    this.body.replaceChildren(...lines);
  }
}
