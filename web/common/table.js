// A table that sorts by any column. Long ones are drawn as they are scrolled.

const TABLE_BATCH = 150;

class SortableTable {
  /** A column is { name, value(row), show(value, row), text }: numbers unless `text`, and `show` is optional. */
  constructor(columns, rows, onPick = null) {
    Object.assign(this, { columns, onPick, sortedBy: null, descending: false, selected: null, drawn: new Map() });
    this.heads = columns.map((column) =>
      html("th", { class: !column.text && "number", scope: "col" }, button(column.name, () => this.sortBy(column))));
    this.body = html("tbody");
    this.element = html("div", { class: "scroller", onscroll: () => this.drawNearEnd() },
      html("table", {}, html("thead", {}, html("tr", {}, this.heads)), this.body));
    addEventListener("beforeprint", () => this.drawUpTo(this.rows.length));
    this.setRows(rows);
  }

  setRows(rows) {
    this.rows = [...rows];
    if (this.sortedBy) this.rows.sort((a, b) => this.compare(this.sortedBy.value(a), this.sortedBy.value(b)));
    this.drawn.clear();
    fill(this.body);
    this.drawUpTo(TABLE_BATCH);
    this.element.scrollTop = 0;
  }

  /** Unknown values come last either way. */
  compare(a, b) {
    if (a == null || b == null) return (a == null) - (b == null);
    const order = this.sortedBy.text ? String(a).localeCompare(b, "en", { numeric: true }) : a - b;
    return this.descending ? -order : order;
  }

  sortBy(column) {
    this.descending = column === this.sortedBy ? !this.descending : !column.text;
    this.sortedBy = column;
    for (const head of this.heads) head.removeAttribute("aria-sort");
    this.heads[this.columns.indexOf(column)].setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    this.setRows(this.rows);
  }

  drawRow(row) {
    const cell = ({ value, show, text }) =>
      html("td", { class: !text && "number" }, show ? show(value(row), row) : (value(row) ?? UNKNOWN));
    const picking = this.onPick && {
      tabindex: 0,
      "aria-selected": String(row === this.selected),
      onclick: () => this.onPick(row),
      onkeydown: (event) => event.key === "Enter" && this.onPick(row),
    };
    return html("tr", picking || {}, this.columns.map(cell));
  }

  drawUpTo(count) {
    for (const row of this.rows.slice(this.drawn.size, count)) this.drawn.set(row, this.body.appendChild(this.drawRow(row)));
  }

  drawNearEnd() {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    if (scrollTop + 2 * clientHeight > scrollHeight) this.drawUpTo(this.drawn.size + TABLE_BATCH);
  }

  /** Marks a row, or none, and scrolls the table but not the page to it. */
  select(row) {
    this.drawn.get(this.selected)?.setAttribute("aria-selected", "false");
    this.selected = row;
    this.drawUpTo(this.rows.indexOf(row) + TABLE_BATCH);
    const line = this.drawn.get(row);
    if (!line) return;
    line.setAttribute("aria-selected", "true");
    const below = line.offsetTop - this.element.scrollTop;
    if (below < line.offsetHeight || below > this.element.clientHeight - line.offsetHeight)
      this.element.scrollTop = line.offsetTop - this.element.clientHeight / 2;
  }
}

/** A column of numbers, from one field of the rows. */
function numberColumn(name, field, places, factor = 1) {
  return { name, value: (row) => times(row[field], factor), show: (value) => (places == null ? rounded(value) : fixed(value, places)) };
}
