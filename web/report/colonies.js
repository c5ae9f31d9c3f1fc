// The table of colonies, and the card of the chosen one.

const VOLUME_METHODS = {
  surface: "the mapped surface",
  ellipsoid: "a fitted ellipsoid",
  dome: "a fitted dome",
  table: "a fitted plate",
  barrel: "a fitted barrel",
  hull: "the convex hull",
};

const colonyColour = (colony) => cssColour(classOf(colony.classId).rgb);

function factList(facts) {
  const known = facts.filter((fact) => fact && fact[1] && fact[1] !== UNKNOWN);
  return html("dl", { class: "facts" }, known.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

function colonyPhoto(colony) {
  const photo = DATA.photos[colony.id];
  if (!photo) return muted("This page has no photo of it.");
  const [left, top, width, height] = photo.box.map((share) => `${100 * share}%`);
  return html("div", { class: "photo", style: `--aspect:${photo.aspect}` },
    html("img", { src: photo.picture, alt: `Colony ${colony.id} as filmed`, title: `Frame ${colony.photo_frame}` }),
    html("i", { style: `left:${left};top:${top};width:${width};height:${height}` }));
}

function colonyFacts(colony) {
  const size = (field, doubtField, factor, unit) => {
    const doubt = colony[doubtField] ? ` ± ${tidy(Number((factor * colony[doubtField]).toPrecision(2)))}` : "";
    return colony[field] != null && withUnit(rounded(factor * colony[field]) + doubt, unit);
  };
  const states = ["alive", "bleached", "dead"].filter((state) => colony[`${state}_percent`] >= 0.5);
  return factList([
    ["Diameter", size("diameter_m", "diameter_scale_se_m", 100, "cm")],
    ["Height", size("height_m", null, 100, "cm")],
    ["Planar area", size("planar_area_m2", "planar_area_scale_se_m2", 1e4, "cm²")],
    ["Surface area", size("surface_area_m2", null, 1e4, "cm²")],
    ["Volume", size("volume_m3", "volume_scale_se_m3", 1000, "litres")],
    ["Volume from", VOLUME_METHODS[colony.volume_method]],
    ["Condition", states.map((state) => `${percent(colony[`${state}_percent`])} ${state}`).join(", ")],
    ["Surface seen", percent(colony.seen_percent)],
    ["Along the transect", withUnit(fixed(colony.along_m, 1), "m")],
  ]);
}

function showColonyCard(card, reader, edits) {
  const colony = reader.selected;
  card.hidden = !colony;
  if (!colony) return;
  const warnings = [
    colony.cut_by_edge && "The edge of the map cuts it, so it is at least this large.",
    !colony.counted && "Its centre is off the map, so it is in no count or density.",
    !colony.volume_method && "Too little of it was seen for a volume.",
    !DATA.scaled && "The survey has no scale, so there are no sizes.",
  ];
  fill(card,
    html("div", { class: "tools" },
      html("h3", {}, `${COLONY_WORD.one} ${colony.id}`),
      button("✕", () => reader.select(null), { class: "quiet", "aria-label": "Close" })),
    colonyPhoto(colony),
    html("p", {}, swatch(colonyColour(colony)), html("b", {}, colony.class), colony.edited && " (corrected)"),
    colonyFacts(colony),
    DATA.scaled && muted("± is the error from the scale alone."),
    warnings.map((text) => text && html("p", { class: "warning" }, text)),
    edits.controls(colony));
}

function colonyColumns(colonies, edits) {
  const thumbnail = ({ id }) => DATA.photos[id] && html("img", { class: "thumbnail", src: DATA.photos[id].picture, alt: "" });
  const named = (name, colony) => html("span", { class: "named" }, thumbnail(colony), swatch(colonyColour(colony)), name);
  const remarks = (colony) =>
    [colony.counted ? colony.cut_by_edge && "at\u00a0edge" : "not\u00a0counted", colony.edited && "corrected", ...edits.of(colony).map((edit) => `to ${edit.action}`)];
  const columns = [
    numberColumn("Id", "id", 0),
    { name: "Class", text: true, value: (colony) => colony.class, show: named },
    numberColumn("Along (m)", "along_m", 1),
    numberColumn("Diameter (cm)", "diameter_m", 1, 100),
    numberColumn("Height (cm)", "height_m", 1, 100),
    numberColumn("Volume (litres)", "volume_m3", null, 1000),
    numberColumn("Bleached (%)", "bleached_percent", 0),
    numberColumn("Dead (%)", "dead_percent", 0),
    numberColumn("Seen (%)", "seen_percent", 0),
  ].filter((column) => colonies.some((colony) => column.value(colony) != null));
  return [...columns, { name: "Remarks", text: true, value: (colony) => remarks(colony).filter(Boolean).join(", ") || null, show: (text) => text }];
}

function showColonyTable(card, reader, edits) {
  const title = html("h3", {}, COLONY_WORD.many);
  if (reader.colonies.length === 0) {
    fill(card, title, muted(TABLES.cover.length ? "None was found." : "None can be found without labels."));
    return;
  }
  const table = new SortableTable(colonyColumns(reader.colonies, edits), [], (colony) =>
    (reader.tool ? reader.click([colony.x, colony.y, colony.z], colony) : reader.select(colony)));
  const search = html("input", { type: "search", placeholder: "Class or id", "aria-label": "Find colonies", oninput: () => refresh() });
  const refresh = () => {
    const sought = search.value.trim().toLowerCase();
    const rows = reader.colonies.filter((colony) =>
      !reader.hidden.has(colony.classId) && (String(colony.id) === sought || (colony.class ?? "").toLowerCase().includes(sought)));
    title.textContent = `${COLONY_WORD.many}: ${rows.length === DATA.counts.colonies ? "all" : `${rows.length} of`} ${DATA.counts.colonies}`;
    table.setRows(rows);
    table.select(reader.selected);
  };
  fill(card, html("div", { class: "tools" }, title, search), table.element,
    reader.colonies.length < DATA.counts.colonies &&
      muted(prose(`To stay small, this page holds the ${reader.colonies.length} largest. \`colonies.csv\` and all totals have every one.`)));
  reader.on("classes edits", refresh);
  reader.on("select", () => table.select(reader.selected));
  refresh();
}
