// Corrections, as rows for the survey's edits file. The page cannot change the survey: it saves the file, and the
// next run of reefmap applies it.

const EDIT_COLUMNS = ["action", "colony", "other", "class", "x1", "y1", "x2", "y2"];

/** What makes two rows the same, also after a spreadsheet has saved one of them. */
const editKey = (row) =>
  EDIT_COLUMNS.map((column, i) => (i < 4 ? String(row[column] ?? "").toLowerCase() : Number(String(row[column] ?? 0).replace(",", ".")))).join("|");

class Edits {
  constructor(card, reader) {
    Object.assign(this, { card, reader, keepsake: new Keepsake("edits", [location.pathname, DATA.title, DATA.summary.inputs]) });
    const applied = new Set(DATA.edits.map(editKey));
    this.set((this.keepsake.load() ?? []).filter((edit) => !applied.has(editKey(edit))));
    addEventListener("beforeunload", (event) => this.pending.length > 0 && !this.kept && event.preventDefault());
  }

  set(pending) {
    this.pending = pending;
    this.kept = this.keepsake.store(pending);
    this.draw();
    this.reader.tell("edits");
  }

  /** A colony has one new class and one cut at most, and the same row is never added twice. */
  add(colony, row, words) {
    const edit = { ...row, colony: colony.anchor, words };
    const replaced = (old) => old.colony === edit.colony && old.action === edit.action && old.other === edit.other;
    this.set([...this.pending.filter((old) => !replaced(old)), edit]);
  }

  of(colony) {
    return this.pending.filter((edit) => edit.colony === colony.anchor || edit.other === colony.anchor);
  }

  save() {
    const rows = [...DATA.edits, ...this.pending].map((edit) => EDIT_COLUMNS.map((column) => edit[column]));
    saveCsv("edits.csv", [EDIT_COLUMNS, ...rows]);
    this.kept = true;
  }

  draw() {
    const undo = (edit) => button("Undo", () => this.set(this.pending.filter((other) => other !== edit)), { class: "quiet" });
    this.card.hidden = this.pending.length === 0;
    fill(this.card,
      html("div", { class: "tools" },
        html("h3", {}, counted(this.pending.length, "correction")),
        button("Save edits.csv", () => this.save(), { class: "primary", id: "save-edits" })),
      html("ul", {}, this.pending.map((edit) => html("li", {}, html("span", {}, edit.words), undo(edit)))),
      muted("To apply them, put that file in the survey's folder and map it again."));
  }

  askMerge(colony) {
    const take = (_, other) => {
      if (!other || other === colony) return;
      this.add(colony, { action: "merge", other: other.anchor }, `Merge ${colony.id} and ${other.id}`);
      this.reader.useTool(null);
    };
    this.reader.useTool({ take }, `Click the colony that is one with colony ${colony.id}.`);
  }

  /** The middles of the parts are stored as offsets from the colony's centre, over its diameter. */
  askSplit(colony, first = null) {
    const offset = (point) => [point[0] - colony.x, point[1] - colony.y].map((value) => (value / colony.span).toFixed(3));
    const split = (middles) => {
      this.add(colony, { action: "split", ...middles }, `Split ${colony.id}`);
      this.reader.useTool(null);
    };
    const take = (point) => {
      if (offset(point).some((share) => Math.abs(share) > 0.75)) return;
      if (!first) return this.askSplit(colony, point);
      const [[x1, y1], [x2, y2]] = [offset(first), offset(point)];
      if (x1 !== x2 || y1 !== y2) split({ x1, y1, x2, y2 });
    };
    const draw = (context, project) => first && drawPicked(context, [project(first)]);
    this.reader.useTool({ take, draw },
      first ? "Click the middle of the other part." : `Click the middle of one part of colony ${colony.id}.`,
      !first && button("Or cut at its narrowest neck", () => split({})));
  }

  controls(colony) {
    const relabel = ({ target }) => target.value && this.add(colony, { action: "relabel", class: target.value }, `Relabel ${colony.id} as ${target.value}`);
    const names = DATA.classes.filter((kind) => kind.colonyName).map((kind) => kind.name).sort();
    return html("div", { class: "corrections" },
      html("h3", {}, "Correct it"),
      html("div", { class: "tools" },
        html("select", { "aria-label": "Relabel", onchange: relabel },
          html("option", { value: "" }, "Relabel as…"), names.map((name) => html("option", { value: name }, name))),
        button("Merge…", () => this.askMerge(colony), { id: "merge" }),
        button("Split…", () => this.askSplit(colony), { id: "split" }),
        button("Delete", () => this.add(colony, { action: "delete" }, `Delete ${colony.id}`), { id: "delete" })));
  }
}
