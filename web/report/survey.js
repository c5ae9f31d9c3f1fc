// The survey's data, and what the reader has chosen in it.

const TABLES = {
  cover: DATA.tables["cover.csv"],
  groups: DATA.tables["tables/cover_groups.csv"],
  mermaid: DATA.tables["tables/cover_mermaid.csv"],
  growthForms: DATA.tables["tables/cover_growth_forms.csv"],
  sectionCover: DATA.tables["tables/cover_sections.csv"],
  sections: DATA.tables["tables/sections.csv"],
  census: DATA.tables["tables/census.csv"],
  sizes: DATA.tables["tables/sizes.csv"],
  bleaching: DATA.tables["tables/bleaching.csv"],
};
const TOTALS = DATA.tables["tables/totals.csv"][0];

/** The rows of check/verified_cover.csv at a level: class, group or total. None until `reefmap verify` has run. */
const verifiedRows = (level) => ADDENDUM?.rows.filter((row) => row.level === level) ?? [];

/** The model's measured errors, the classes that it cannot give, and why a share of bleached or dead coral is empty. */
const LABELS = { errors: [], undetectable: [], withheld: {}, ...DATA.summary.labels };
const ERRORS_BORROWED = LABELS.errors.length > 0 && LABELS.errors.every((row) => !row.frames);

const POSES = DATA.stretches.flatMap((stretch) => stretch.poses); // time, position, line of sight

/** Labels that cannot tell coral from rock find structures, which must not pass for a count of colonies. */
const COLONY_WORD = DATA.knowsCoral ? { one: "Colony", many: "Colonies" } : { one: "Structure", many: "Structures" };

const UNLABELLED = { id: 0, name: "not labelled", rgb: [196, 200, 200] };
const CLASS_BY_ID = new Map([UNLABELLED, ...DATA.classes].map((kind) => [kind.id, kind]));
const classOf = (id) => CLASS_BY_ID.get(id) ?? UNLABELLED;

/** The class that lends its colour to a name: of those with that `field`, the one with the most cover. */
function colourOf(field, name) {
  const byCover = TABLES.cover.map((row) => DATA.classes.find((kind) => kind.name === row.class));
  const kind = [...byCover, ...DATA.classes].find((other) => other?.[field] === name);
  return cssColour((kind ?? UNLABELLED).rgb);
}

/** Views subscribe to events: select, classes, edits and tool. */
class Reader extends EventTarget {
  constructor(colonies) {
    super();
    this.colonies = colonies.sort((a, b) => a.id - b.id);
    this.colonyById = new Map(colonies.map((colony) => [colony.id, colony]));
    this.selected = null;
    this.hidden = new Set(); // class ids
    this.tool = null; // { take(point, colony), draw(context, project), anywhere } while clicks on the reef go to a tool
    addEventListener("keydown", (event) => event.key === "Escape" && (this.tool ? this.useTool(null) : this.select(null)));
  }

  on(types, listener) {
    for (const type of types.split(" ")) this.addEventListener(type, (event) => listener(event.detail));
  }

  tell(type, detail = null) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }

  /** `from` is the view that was clicked, which stays where it is while the others move to the colony. */
  select(colony, from = null) {
    this.selected = colony ?? null;
    this.tell("select", from);
  }

  /** A click on the reef, or with a null `point` beside it. */
  click(point, colony, from) {
    if (!this.tool) this.select(colony, from);
    else if (point) this.tool.take(point, colony);
  }

  useTool(tool, ...prompt) {
    this.tool = tool;
    document.body.classList.toggle("picking", Boolean(tool));
    fill($("#prompt"), prompt, button("Close", () => this.useTool(null))).hidden = !tool;
    this.tell("tool");
  }

  showClasses(ids, shown) {
    for (const id of ids) this.hidden[shown ? "delete" : "add"](id);
    this.tell("classes");
  }

  /** Red, green and blue for each class id, then 0 if it is hidden and otherwise 255. */
  palette() {
    return Uint8Array.from({ length: 256 * 4 }, (_, i) => classOf(i >> 2).rgb[i & 3] ?? (this.hidden.has(i >> 2) ? 0 : 255));
  }
}
