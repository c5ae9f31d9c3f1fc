// The sections with charts: cover, sizes and bleaching, relief.

const BLEACHING_COLOURS = ["#a9743a", "#cfa874", "#e5cda6", "#f3e6cf", "#fffdf6", "#5b5560"];

function showSection(section, title, cards, whyEmpty) {
  const shown = cards.filter(Boolean);
  fill(section, html("h2", {}, title), shown.length ? html("div", { class: "pair" }, shown) : html("p", {}, whyEmpty));
}

/** The x axis along the transect, and each section's [from, to] on it. Without a scale, it counts sections. */
function transectAxis() {
  const ends = TABLES.sections.map((row, i) => (DATA.scaled ? [row.start_m, row.end_m] : [i, i + 1]));
  const [from, to] = [ends[0][0], ends.at(-1)[1]];
  const share = (at) => (at - from) / (to - from);
  const ticks = axisTicks(from, to, DATA.scaled ? 0 : 1).filter((tick) => tick >= from && tick <= to);
  return {
    axes: { xTicks: ticks.map((tick) => [share(tick), tidy(tick)]), xName: DATA.scaled ? "Along the transect (m)" : "Along the transect (sections)" },
    spans: ends.map((span) => span.map(share)),
  };
}

function errorBeside(row) {
  if (!LABELS.errors.length || !("label_error_points" in row)) return "";
  return row.label_error_points == null ? " (untested)" : ` (error ${fixed(row.label_error_points, 1)})`;
}

function coverChart(rows, field, colour) {
  const bars = rows.map((row) => ({
    name: row[field] ?? "no category",
    value: row.percent,
    low: row.low_percent,
    high: row.high_percent,
    text: (row.percent < 0.05 ? "<0.1%" : percent(row.percent, 1)) + errorBeside(row),
    colour: colour(row[field]),
  }));
  return (width) => barChart(width, bars, "Cover (%)");
}

function coverAlongChart(field, totals, colourField) {
  const { axes, spans } = transectAxis();
  const series = totals.map((total) => {
    const values = spans.map(() => 0);
    for (const row of TABLES.sectionCover) if (row[field] === total[field]) values[row.section - 1] += row.percent;
    return { name: total[field], colour: colourOf(colourField, total[field]), values };
  });
  return (width) => columnChart(width, { ...axes, yTicks: [0, 25, 50, 75, 100], yName: "Cover (%)" }, spans, series, (value) => percent(value, 1));
}

function verifiedCard() {
  const shown = (level) => verifiedRows(level).filter((row) => row.percent > 0);
  const charts = { Classes: coverChart(shown("class"), "class", (name) => colourOf("name", name)) };
  if (shown("group").length) charts.Groups = coverChart(shown("group"), "class", (name) => colourOf("group", name));
  const caption = `Corrected with ${ADDENDUM.points} check points, as in \`check/verified_cover.csv\`. Whiskers are 95% intervals for the mapped area. Groups of one class are listed only as classes.` +
    (TABLES.cover.length ? " The charts below are uncorrected." : "");
  return chartCard("Verified cover", charts, caption, { class: "card wide", id: "verified" });
}

function intervalCaption() {
  if (!LABELS.errors.length) {
    const labels = LABELS.name === "masks" ? "The masks' error is not known." : "This model's error has not been measured.";
    return TABLES.cover[0]?.low_percent != null
      ? `Whiskers are 95% intervals from resampling the sections. They show how patchy the reef is, not how wrong the labels may be. ${labels}`
      : `There are ${TABLES.sections.length >= 4 ? "no" : "too few sections for"} intervals. ${labels}`;
  }
  const patchiness = TABLES.sections.length >= 4 ? "and how patchy the reef is" : "alone: there are too few sections to tell how patchy the reef is";
  return `“Error” is the ${ERRORS_BORROWED ? "built-in " : ""}model's typical error in that cover, in points, on frames that it did not learn from. Whiskers are 95% intervals for the model's errors ${patchiness}.`;
}

function mixedClasses() {
  const mixed = DATA.classes.filter((kind) => / or /.test(kind.mermaid ?? "") && TABLES.cover.some((row) => row.class === kind.name));
  return mixed.map(({ name, mermaid }) => ` “${name}” is ${mermaid.toLowerCase()}.`).join("");
}

function labelErrorCard() {
  const shown = new Set(["living coral", ...TABLES.cover.map((row) => row.class), ...TABLES.groups.map((row) => row.group), ...TABLES.growthForms.map((row) => row.growth_form)]);
  const rows = LABELS.errors.filter((row) => shown.has(row.name)).sort((a, b) => b.frames - a.frames);
  const table = new SortableTable([
    { name: "Class or group", text: true, value: (row) => row.name },
    numberColumn("Cover error (points)", "cover_error", 1),
    numberColumn("Bias (points)", "cover_bias", 1),
    numberColumn("Found (%)", "recall", 0),
    numberColumn("Right when given (%)", "precision", 0),
    numberColumn("Test frames with it", "frames", 0),
  ], rows);
  return html("div", { class: "card wide", id: "label-errors" }, html("h3", {}, "How good the labels are"),
    rows.length > 0 && [table.element, muted(ERRORS_BORROWED ? "This model has not been tested. These are the built-in model's errors, which stand in for its own."
      : "Measured against people's labels, on frames that the model did not learn from. On a reef unlike those, expect more error.")],
    LABELS.undetectable.length > 0 && muted(`These labels cannot show ${LABELS.undetectable.join(", ")}. Their cover is unknown, not zero: any that is here was given another class.`));
}

function showCover(section) {
  const intervals = intervalCaption();
  const grouped = { Groups: coverChart(TABLES.groups, "group", (name) => colourOf("group", name)) };
  if (TABLES.mermaid.some((row) => row.benthic_category !== "not assigned")) grouped.MERMAID = coverChart(TABLES.mermaid, "benthic_category", () => null);
  const byLabels = TABLES.cover.length ? [
    TABLES.growthForms.length > 0 && chartCard("Living coral by growth form", { Forms: coverChart(TABLES.growthForms, "growth_form", () => null) },
      "Shares of the seabed, bleached coral included.", { class: "card wide", id: "growth-forms" }),
    chartCard("Cover by class", { Classes: coverChart(TABLES.cover, "class", (name) => colourOf("name", name)) }, intervals),
    chartCard("Cover by group", grouped, `Shares of the labelled area seen from above${TOTALS.on_face_percent > 0 ? ", or square to the reef where it is steep" : ""}. Water, fish, divers, dark, tape and tools are left out.${mixedClasses()}`),
    TABLES.sections.length > 1 && chartCard("Cover along the transect",
      { Groups: coverAlongChart("group", TABLES.groups, "group"), Classes: coverAlongChart("class", TABLES.cover, "name") }, null, { class: "card wide" }),
    LABELS.errors.length + LABELS.undetectable.length > 0 && labelErrorCard(),
  ] : [];
  showSection(section, "Cover", [ADDENDUM && verifiedCard(), ...byLabels], "Nothing was labelled, so there is no cover.");
}

function sizeChart(width) {
  const bins = TABLES.sizes.filter((row) => row.class === TABLES.sizes[0].class);
  const series = TABLES.census.map(({ class: name }) =>
    ({ name, colour: colourOf("colonyName", name), values: TABLES.sizes.filter((row) => row.class === name).map((row) => row.colonies) }));
  const range = (bin) => (bin.to_diameter_m ? `${tidy(100 * bin.from_diameter_m)}–${tidy(100 * bin.to_diameter_m)}` : `${tidy(100 * bin.from_diameter_m)}+`);
  const axes = {
    xTicks: bins.map((bin, i) => [(i + 0.5) / bins.length, range(bin)]),
    yTicks: axisTicks(0, Math.max(...bins.map((_, i) => sum(series.map(({ values }) => values[i])))), 1),
    xName: "Diameter (cm)",
    yName: COLONY_WORD.many,
  };
  return columnChart(width, axes, bins.map((_, i) => [(i + 0.12) / bins.length, (i + 0.88) / bins.length]), series, String);
}

function bleachingCard() {
  const bars = TABLES.bleaching.map((row, i) =>
    ({ name: row.condition, value: row.colonies ?? 0, text: row.colonies == null ? "not known" : `${row.colonies} (${percent(row.percent)})`, colour: BLEACHING_COLOURS[i] }));
  const dead = TOTALS.dead_area_percent;
  const caption = `By colony, ${percent(TOTALS.bleached_colonies_percent, 1)} are bleached${dead == null ? "" : " or dead"}. ` +
    `By area, ${percent(TOTALS.bleached_area_percent, 1)} of the living coral is bleached${dead == null ? "" : `, and ${percent(dead, 1)} of all coral is dead`}. ` +
    "These are MERMAID's classes, but it counts only hard corals, and only the recently dead.";
  return chartCard("Bleaching", { Colonies: (width) => barChart(width, bars, "Coral colonies", 1) }, caption);
}

function withheldCard() {
  const reasons = Object.entries(LABELS.withheld).map(([state, reason]) => html("p", {}, html("b", {}, `No share of ${state} coral is given. `), reason));
  return reasons.length > 0 && html("div", { class: "card", id: "withheld" }, html("div", { class: "tools" }, html("h3", {}, "What the labels cannot tell")), reasons,
    muted(prose("Check points from `reefmap verify` give the cover of every class that you can tell apart yourself.")));
}

function censusCard() {
  const name = (text, row) => [swatch(colourOf("colonyName", text)), text, !row.is_coral && html("span", { class: "muted" }, " (not counted as coral)")];
  const table = new SortableTable([
    { name: "Class", text: true, value: (row) => row.class, show: name },
    numberColumn("Count", "colonies", 0),
    { name: "95% interval", value: (row) => row.colonies_low, show: (low, row) => `${low} to ${row.colonies_high}` },
    numberColumn("Per m²", "colonies_per_m2", 2),
    numberColumn("Median diameter (cm)", "median_diameter_m", 1, 100),
    numberColumn("Planar area (m²)", "planar_area_m2", 2),
    numberColumn("Volume (litres)", "volume_m3", null, 1000),
    numberColumn("With a volume", "colonies_with_volume", 0),
  ], TABLES.census);
  return html("div", { class: "card wide" }, html("h3", {}, `${COLONY_WORD.many} by class`), table.element);
}

function showPopulation(section) {
  showSection(section, "Sizes and bleaching", [
    TABLES.sizes.length > 0 && chartCard(`${COLONY_WORD.one} sizes`, { Sizes: sizeChart }, `Those under ${metres(TOTALS.least_diameter_m)} across are not counted.`),
    TABLES.bleaching.length > 0 && bleachingCard(),
    withheldCard(),
    TABLES.census.length > 0 && censusCard(),
  ], "There are no colonies to count.");
}

function reliefCharts() {
  const { axes, spans } = transectAxis();
  const measures = [["Rugosity", "rugosity", 1], ["Fractal dimension", "fractal_dimension", 2], ["Height range (m)", "height_range_m", 0]];
  const chart = ([yName, field, from]) =>
    [yName, (width) => lineChart(width, { ...axes, yName, from }, TABLES.sections.map((row, i) => [sum(spans[i]) / 2, row[field]]))];
  return Object.fromEntries(measures.filter(([, field]) => TABLES.sections.some((row) => row[field] != null)).map(chart));
}

function heightRangeDetail() {
  if (TOTALS.height_range_m == null) return DATA.scaled ? "up is not known well enough" : "needs a scale";
  return TOTALS.on_face_percent > 0 ? "the greatest of any steep face or the level reef" : `highest minus lowest point, ± ${metres(TOTALS.height_range_se_m)}`;
}

function showRelief(section) {
  const charts = TABLES.sections.length > 1 ? reliefCharts() : {};
  const at = (text) => (DATA.scaled ? text : "");
  showSection(section, "Relief", [
    html("div", { class: "figures wide" },
      keyFigure("Rugosity", fixed(TOTALS.rugosity, 2), "", `surface over planar area${at(`, at ${metres(TOTALS.rugosity_resolution_m)}`)}`),
      keyFigure("Fractal dimension", fixed(TOTALS.fractal_dimension, 2), "", `by height variation${at(`, ${metres(TOTALS.fractal_finest_m)} to ${metres(TOTALS.fractal_coarsest_m)}`)}`),
      keyFigure("Height range", fixed(TOTALS.height_range_m, 2), " m", heightRangeDetail())),
    Object.keys(charts).length > 0 && chartCard("Relief along the transect", charts,
      "Compare these only with figures made by the same method at the same resolution.", { class: "card wide" }),
  ]);
}
