// What the reader should know before any figure. A check is { level, topic, text, brief }, where `brief` names what
// is wrong in a few words, for the headline.

const SUMMARY = DATA.summary;
const STILLS = Boolean(SUMMARY.footage?.stills);
const moment = (time) => (STILLS ? `still ${Math.round(time)}` : clock(time));

const stretchesThatAre = (state) => DATA.stretches.filter((stretch) => stretch.state === state);
const framesThatAre = (state) => sum(stretchesThatAre(state).map((stretch) => stretch.frames));
const FRAME_COUNT = Math.max(SUMMARY.frames?.chosen ?? 0, sum(DATA.stretches.map((stretch) => stretch.frames)));
const MAPPED_PERCENT = Math.floor((100 * framesThatAre("mapped")) / FRAME_COUNT);

const NO_LABELS_REMEDY = "Map again with `--model builtin`, or with another model or `--masks` that has coral classes.";
const UNCORRECTED = "the cover on this page is a model's, uncorrected";

function checkMapping() {
  const [enough, tooLittle] = [90, 50];
  const longest = stretchesThatAre("lost").sort((a, b) => b.frames - a.frames)[0];
  const lost = longest && longest.frames > 0.01 * FRAME_COUNT
    ? ` The longest stretch without a pose runs from ${moment(longest.from)} to ${moment(longest.to)}.` : "";
  return {
    level: MAPPED_PERCENT >= enough ? "good" : MAPPED_PERCENT >= tooLittle ? "care" : "bad",
    topic: "Mapped",
    text: `${framesThatAre("mapped")} of ${counted(FRAME_COUNT, STILLS ? "still" : "frame")} (${MAPPED_PERCENT}%) are in this map.${lost}`,
    brief: `only ${MAPPED_PERCENT}% of the footage is in this map`,
  };
}

function checkParts() {
  if (DATA.part > 0) {
    const text = "This part could not be joined to the main survey, and may show some of the same reef. Never add the two.";
    return { level: "bad", topic: "Unjoined", text, brief: "it is a loose part of a dive" };
  }
  const parts = (SUMMARY.unjoined ?? []).map((part) => `\`${part.folder}\` (${moment(part.from)} to ${moment(part.to)})`);
  return framesThatAre("apart") > 0 && {
    level: "care",
    topic: "Unjoined",
    text: `Some footage could not be joined to this map. It is mapped apart, and is in no figure here, where it might count twice. ${parts.join(", ")}`,
    brief: "some footage could not be joined",
  };
}

function checkScale() {
  if (!DATA.scaled) {
    const text = "None: one camera cannot measure size. Cover and counts stand, but there are no sizes or densities. " +
      "Run `reefmap scale DIR --length M` with the length of the swim, or use the ruler on something of known length.";
    return { level: "care", topic: "Scale", text, brief: "there is no scale" };
  }
  const source = {
    length: "From the length of the swim that was given.",
    ends: "From the tape's length, and the times of passing its ends.",
    altitude: "From the camera's height above the reef, as it was given.",
    bars: "From the scale bars, which are listed under Methods.",
    control: "From the positions of the control points, which are listed under Methods.",
    gps: "From GPS.",
    sonar: "From the sonar's range to the seabed, as the photos record it.",
    points: "From a known distance between two points.",
  }[SUMMARY.scale?.source] ?? "As it was given.";
  const error = TOTALS.scale_se_percent;
  const [lengths, areas, volumes] = [1, 2, 3].map((power) => percent(times(error, power), error < 0.2 ? 2 : error < 1 ? 1 : 0));
  const best = Math.min(...TABLES.sections.map((row) => row.scale_se_percent ?? error));
  const varies = best < 0.8 * error ? ` That is at its worst: the best section has ${percent(best, 1)}, and each colony has its own.` : "";
  return {
    level: error <= 5 ? "good" : "care",
    topic: "Scale",
    text: `${source} Its standard error is ${lengths} in every length, ${areas} in areas and densities, and ${volumes} in volumes.${varies}`,
    brief: `volumes are only good to ${volumes}`,
  };
}

function checkUp() {
  const [level, text] = {
    gravity: ["good", "From the camera's gravity sensor."],
    depths: [SUMMARY.up?.error_deg < 3 ? "good" : "note", "From the depths or heights that were measured."],
    camera: ["good", "From how the camera was held, which turned enough to show it."],
    swim: ["note", "The swim is taken as level. If it climbed or sank, the map is tilted along it, and so are the heights."],
    seabed: ["care", "The camera looked straight down, so the seabed is taken as level. A real slope does not show."],
  }[SUMMARY.up?.source] ?? [];
  const error = SUMMARY.up?.error_deg == null ? "" : ` Its standard error is ${fixed(SUMMARY.up.error_deg, 1)}°.`;
  return level && { level, topic: "Up", text: text + error, brief: "the seabed was taken as level" };
}

function checkSlope() {
  const steep = TABLES.sections.filter((row) => row.on_face).map((row) => row.section);
  const which = steep.length === TABLES.sections.length ? "All of the reef is" : `${steep.length > 1 ? "Sections" : "Section"} ${steep.join(", ")}, with ${percent(TOTALS.on_face_percent)} of the area, ${steep.length > 1 ? "are" : "is"}`;
  const text = `${which} steeper than 30°. Area, cover, density, relief and sizes there are measured on the reef's own face, as a quadrat would. The maps still show it from above.`;
  return steep.length > 0 && { level: "note", topic: "Slope", text };
}

function checkLabels() {
  const topic = "Labels";
  const name = baseName(SUMMARY.labels?.name ?? "unknown");
  if (name === "boxes") return { level: "note", topic, text: "From the boxes that were given. Cover counts only the colonies in them, so coral without a box is missing from it." };
  if (SUMMARY.labels?.detector) {
    const text = `From the detector “${name}”. Cover counts only the colonies that it found, so coral that it missed is missing from it.`;
    return { level: "care", topic, text, brief: "the counts are a detector's, unchecked" };
  }
  if (TABLES.cover.length === 0)
    return { level: "care", topic, text: `Nothing was labelled, so there is no cover and there are no colonies. ${NO_LABELS_REMEDY}`, brief: "nothing was labelled" };
  if (!DATA.knowsCoral)
    return { level: "care", topic, text: `Nothing here is coral cover or a count of corals. ${NO_LABELS_REMEDY}`, brief: "there are no coral classes" };
  if (name === "masks" && !LABELS.errors.length) return { level: "good", topic, text: "From the masks that were given. Cover is as right as they are." };
  const source = { masks: "masks that a model made", builtin: "the built-in model" }[name] ?? `the model “${name}”`;
  const error = TOTALS.living_coral_label_error_points;
  const quality = error == null ? "Its error has not been measured, so cover may be far off, and no interval allows for that."
    : ERRORS_BORROWED ? `Its error has not been measured. The intervals allow for that of the built-in model, typically ${fixed(error, 1)} points of living coral.`
    : `In a test, its living coral cover was typically ${fixed(error, 1)} points off. The intervals allow for that, but another reef may fool it more.`;
  const text = `From ${source}. ${quality} Before publishing, label some check points with \`reefmap verify\`, which adds the corrected cover to this page.`;
  return { level: "care", topic, text, brief: UNCORRECTED };
}

/** Check points settle the cover, whatever the labels were. They say nothing of the colonies. */
function checkCover() {
  const labels = checkLabels();
  if (!ADDENDUM) return [labels];
  const cover = { level: "good", topic: "Cover", text: `Verified with ${ADDENDUM.points} check points. Use that for a paper: the other cover on this page is uncorrected.` };
  if (labels.brief === UNCORRECTED) return [cover, { ...labels, level: "note", text: "Colonies, bleaching and the maps are the model's, unchecked." }];
  return DATA.knowsCoral ? [cover, labels] : [cover, { ...labels, text: `The labels have no coral classes, so no corals are counted. ${NO_LABELS_REMEDY}`, brief: "no corals are counted" }];
}

function checkGaps() {
  const [unlabelled, filled] = [TABLES.cover.length ? TOTALS.unlabelled_percent : 0, TOTALS.filled_percent];
  const [coarse, unmapped] = [TOTALS.coarse_percent, TOTALS.unmapped_percent];
  const parts = [
    unlabelled >= 1 && `${percent(unlabelled)} of the mapped area has no label, and is left out of the cover.`,
    filled >= 1 && `${percent(filled)} of the mapped area is small holes, such as those behind colonies. They take the class around them.`,
    coarse >= 1 && `${percent(coarse)} of the mapped area swayed, would not match or was in one picture only. It counts in the cover, but its shape is rough.`,
    unmapped >= 1 && `${percent(unmapped)} of the ground that was near and in view could not be mapped, and is in no figure.`,
  ].filter(Boolean);
  const level = unlabelled > 15 || filled > 25 || unmapped > 25 ? "care" : "note";
  return parts.length > 0 && { level, topic: "Holes", text: parts.join(" "), brief: "much of the area was hidden, is not mapped or has no label" };
}

function checkColonies(colonies) {
  const cut = colonies.filter((colony) => colony.cut_by_edge).length;
  const uncounted = colonies.filter((colony) => !colony.counted).length;
  const doubtful = colonies.filter((colony) => colony.check && colony.counted).length;
  const unmeasured = colonies.filter((colony) => !colony.volume_method).length;
  const byModel = SUMMARY.labels?.errors?.length > 0 || !["none", "masks", "boxes"].includes(SUMMARY.labels?.name ?? "none");
  const parts = [
    byModel && "The model misses many small colonies and joins others, so review them before you publish a count.",
    cut > 0 && `The edge of the map cuts ${cut}, whose sizes are lower bounds.`,
    uncounted > 0 && `Counts and densities leave out ${uncounted} centred off the map.`,
    unmeasured > 0 && `${unmeasured} are too thin, or were seen too little or too poorly, for a volume.`,
    doubtful > 0 && `${doubtful} are worth a look, and are shown under the maps.`,
    DATA.counts.edits > 0 && `Your edits made ${counted(DATA.counts.edits, "correction")}.`,
    DATA.counts.unmatchedEdits > 0 && `${counted(DATA.counts.unmatchedEdits, "edit")} matched nothing here.`,
  ].filter(Boolean);
  const level = DATA.counts.unmatchedEdits > 0 ? "care" : "note";
  const text = `${DATA.counts.colonies} are listed. ${parts.join(" ")}`;
  return parts.length > 0 && { level, topic: COLONY_WORD.many, text, brief: "some corrections could not be applied" };
}

function verdictHeadline(checks, notes) {
  const briefs = (level) => checks.filter((check) => check.level === level).map((check) => check.brief);
  const faults = new Intl.ListFormat("en-GB").format([...briefs("bad"), ...briefs("care")]);
  const alsoRead = notes.length ? ` Read the ${notes.length === 1 ? "note" : "notes"} below before using the figures.` : "";
  const text = faults ? `${faults[0].toUpperCase()}${faults.slice(1)}.${alsoRead}` : `The survey has a scale and coral classes.${alsoRead}`;
  if (briefs("bad").length) return headline("bad", "Only part of the dive is here", text);
  return faults || notes.length ? headline("care", "Mapped, with cautions", text) : headline("good", "Mapped in one piece", text);
}

function livingCoralDetail() {
  const { living_coral_low_percent: low, living_coral_high_percent: high } = TOTALS;
  return LABELS.errors.length && low != null ? `unverified: ${fixed(low, 1)} to ${percent(high, 1)}` : "cover, bleached included";
}

function keyFigures() {
  const noCoral = TABLES.cover.length ? "no coral classes" : "no labels";
  const [verified] = verifiedRows("total");
  const density = TOTALS.coral_colonies_per_m2 == null ? "density needs a scale" : `${rounded(TOTALS.coral_colonies_per_m2)} per m²`;
  return html("div", { class: "figures" },
    keyFigure("Footage mapped", String(MAPPED_PERCENT), "%", STILLS ? `of ${FRAME_COUNT} stills` : `of ${duration(DATA.stretches.at(-1).to - DATA.stretches[0].from)}`),
    keyFigure("Area", rounded(TOTALS.mapped_area_m2), " m²", DATA.scaled ? `transect of ${withUnit(fixed(TOTALS.length_m, 1), "m")}` : "needs a scale"),
    verified
      ? keyFigure("Living coral", fixed(verified.percent, 1), "%", `verified: ${fixed(verified.low_percent, 1)} to ${percent(verified.high_percent, 1)}`)
      : keyFigure("Living coral", fixed(TOTALS.living_coral_percent, 1), "%", TOTALS.living_coral_percent == null ? noCoral : livingCoralDetail()),
    keyFigure("Coral colonies", fixed(TOTALS.coral_colonies), "", TOTALS.coral_colonies == null ? noCoral : `${TOTALS.coral_colonies_low} to ${TOTALS.coral_colonies_high}; ${density}`),
    keyFigure("Bleached", fixed(TOTALS.bleached_area_percent, 1), "%", TOTALS.bleached_area_percent == null ? (LABELS.withheld.bleached ? "the labels cannot tell" : "not known") : "of living coral, by area"),
    keyFigure("Rugosity", fixed(TOTALS.rugosity, 2), "", "1 is flat"));
}

function timeline() {
  const states = { mapped: ["in this map", "#2b8a93"], apart: ["mapped apart", "#e3a32b"], lost: ["no pose", "#c9cecd"] };
  const segment = ({ state, frames, from, to }) =>
    html("i", { style: `flex:${frames};background:${states[state][1]}`, title: `${moment(from)} to ${moment(to)}: ${states[state][0]}` });
  const key = Object.entries(states).filter(([state]) => framesThatAre(state) > 0).map(([, [name, colour]]) => html("span", {}, swatch(colour), name));
  return html("div", { class: "card" },
    html("h3", {}, "The footage"),
    html("div", { class: "timeline" }, DATA.stretches.map(segment)),
    html("div", { class: "timeline-ends muted" },
      html("span", {}, moment(DATA.stretches[0].from)), html("span", { class: "timeline-key" }, key), html("span", {}, moment(DATA.stretches.at(-1).to))));
}

function showVerdict(section, colonies, top) {
  const checks = [checkMapping(), checkParts(), checkScale(), checkUp(), checkSlope(), ...checkCover(), checkGaps(), checkColonies(colonies)].filter(Boolean);
  const levelOf = (code) => (code === "builtin_model" ? "note" : "care");
  const notes = (SUMMARY.notes ?? []).map((text, i) => ({ level: levelOf(SUMMARY.note_codes?.[i]), topic: "Note", text }));
  fill(section, verdictHeadline(checks, notes.filter((note) => note.level === "care")), keyFigures(),
    html("div", { class: "verdict" },
      html("div", { class: "card" }, html("h3", {}, "What to trust"), checkList([...checks, ...notes])),
      html("div", { class: "stack" },
        timeline(),
        html("div", { class: "card" }, html("h3", {}, "Next time"),
          html("ul", { class: "advice" }, filmingAdvice(colonies, top).map((text) => html("li", {}, prose(text))))))));
}
