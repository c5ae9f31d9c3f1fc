// What became of the colonies between two surveys of one site.

const FATES = {
  grown: { colour: "#2fb872", changed: true, meaning: "in volume" },
  shrunk: { colour: "#f08a24", changed: true, meaning: "in volume" },
  bleached: { colour: "#ffe14d", changed: true, meaning: "since the first" },
  dead: { colour: "#8d4bd1", changed: true, meaning: "since the first" },
  new: { colour: "#2ab7f0", changed: true, meaning: "only in the second" },
  "not seen again": { colour: "#ef3b5d", changed: true, meaning: "its place was seen" },
  same: { colour: "#d5dad9", changed: false, meaning: "within the limit" },
  "not compared": { colour: "#6c797e", changed: false, meaning: "seen too little" },
};

function changeHeadline(colonies) {
  const compared = colonies.filter((colony) => colony.fate !== "not compared").length;
  const changed = colonies.filter((colony) => FATES[colony.fate].changed).length;
  const left = colonies.length - compared;
  if (compared === 0) return headline("care", "No colonies could be compared", "The map of height change still stands.");
  const text = left ? `Another ${left} could not be compared, because one survey saw too little of them or of their place.` : "Every colony could be compared.";
  return headline(left > compared || DATA.notes.length ? "care" : "note", `${changed} of ${counted(compared, "colony", "colonies")} changed`, text);
}

/** Labels without a bleached or a dead class cannot say that none bleached or died. */
function fateFigure(fate, colonies) {
  const { colour, meaning } = FATES[fate];
  const count = colonies.filter((colony) => colony.fate === fate).length;
  const known = count > 0 || !["bleached", "dead"].includes(fate) || colonies.some((colony) => colony[`second_${fate}_percent`] != null);
  return keyFigure([swatch(colour), fate], known ? String(count) : UNKNOWN, "", known ? meaning : "labels cannot tell");
}

function limitChecks() {
  const mismatch = Math.abs(100 * (DATA.scaleRatio - 1));
  return [
    DATA.detectablePercent != null && { topic: "Colonies", text: `For the typical colony, the smallest change in volume that can be detected is ${percent(DATA.detectablePercent)}. The table gives each colony's own limit.` },
    DATA.scaled
      ? { topic: "Heights", text: `The smallest change that can be detected is ${metres(DATA.detectableRise)}: 95% of unchanged ground moved less.` }
      : { level: "care", topic: "Scale", text: "The first survey has no scale, so changes are given only as shares." },
    DATA.scaled && { topic: "Alignment", text: `The surveys share ${withUnit(rounded(DATA.sharedArea), "m²")}, on which they fit to ${metres(DATA.alignmentError)}. Their scales differed by ${percent(mismatch, 1)}, which is taken out.` },
    ...DATA.notes.map((text) => ({ level: "care", topic: "Note", text })),
  ].filter(Boolean).map((check) => ({ level: "note", ...check }));
}

function changeColumns(colonies) {
  const signed = (value) => (value > 0 ? `+${fixed(value)}` : fixed(value));
  const pair = (name, field, show) => ({
    name,
    value: (colony) => colony[`second_${field}`] ?? colony[`first_${field}`],
    show: (_, colony) => `${show(colony[`first_${field}`])}\u00a0→\u00a0${show(colony[`second_${field}`])}`,
  });
  const className = (colony) => [...new Set([colony.first_class, colony.second_class].filter(Boolean))].join(" → ");
  return [
    { name: "Fate", text: true, value: (colony) => colony.fate, show: (fate) => [swatch(FATES[fate].colour), fate] },
    { name: "Class", text: true, value: className },
    pair("Ids", "id", fixed),
    { ...numberColumn("Change in volume (%)", "growth_percent"), show: signed },
    numberColumn("Detectable (%)", "detectable_percent", 0),
    pair("Diameter (cm)", "diameter_m", (value) => fixed(times(value, 100))),
    pair("Bleached (%)", "bleached_percent", fixed),
    pair("Dead (%)", "dead_percent", fixed),
  ].filter((column) => column.text || colonies.some((colony) => column.value(colony) != null));
}

start(async () => {
  const order = Object.keys(FATES);
  const colonies = (await unpackJson(DATA.colonies)).sort((a, b) => order.indexOf(a.fate) - order.indexOf(b.fate));
  $("#title").textContent = document.title;
  fill($("#verdict"), changeHeadline(colonies));
  fill($("#figures"), order.map((fate) => fateFigure(fate, colonies)));
  fill($("#limits"), html("h3", {}, "What can be detected"), checkList(limitChecks()));

  const select = (colony, fromTable) => {
    table.select(colony);
    maps.select(colony, fromTable);
  };
  const table = new SortableTable(changeColumns(colonies), colonies, (colony) => select(colony, true));
  const rasters = await Promise.all([...DATA.pictures.map(loadMosaic), loadRise(DATA.rise)]);
  const maps = new ChangeMaps($("#maps"), colonies, rasters, (colony) => select(colony, false));
  fill($("#colony-list"), html("h3", {}, "Colonies"), table.element,
    muted(prose("The change in volume comes from how far the surface moved where both surveys saw it, which is surer than the difference of their two volumes. `changes.csv` has those too.")));
  window.report = { maps }; // for the console, and for tests
});
