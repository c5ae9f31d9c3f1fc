// Charts as SVG that needs no style sheet, so that a saved chart looks the same in a drawing program.

const CHART = { ink: "#15262d", muted: "#586970", grid: "#e4e7e4", accent: "#2b8a93", letterWidth: 6.4 };

const PAPER_CHART_WIDTH = 840; // at which the text prints at about 7 points

function chartText(x, y, text, attributes = {}) {
  return svg("text", { x, y, "dominant-baseline": "central", fill: CHART.ink, ...attributes }, text);
}

function chartLine(x1, y1, x2, y2, stroke) {
  return svg("line", { x1, y1, x2, y2, stroke });
}

function chartBar(x, y, width, height, fill, tip) {
  const outline = { stroke: "#000", "stroke-opacity": 0.22, "stroke-width": 0.6 };
  return svg("rect", { x, y, width, height, fill, ...outline }, svg("title", {}, tip));
}

function chartRoot(width, height, children) {
  const font = { "font-family": "Inter, Helvetica, Arial, sans-serif", "font-size": 12 };
  return svg("svg", { class: "chart", role: "img", viewBox: `0 0 ${width} ${height}`, ...font }, children);
}

/** Round values from at most `low` to at least `high`. */
function axisTicks(low, high, leastStep = 0) {
  const step = Math.max(leastStep, roundStep((high - low || 1) / 2.5));
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  return Array.from({ length: Math.max(2, last - first + 1) }, (_, i) => (first + i) * step);
}

const shorten = (text, room) => {
  const letters = Math.floor(room / CHART.letterWidth);
  return text.length > letters ? `${text.slice(0, letters - 1)}…` : text;
};

/** The names and the axis of a chart of level bars, with x(value) and y(row), leaving `margin` free at the right. */
function barChartFrame(width, names, margin, ticks, axisName) {
  const rowHeight = 24;
  const left = Math.min(0.42 * width, CHART.letterWidth * Math.max(...names.map((name) => name.length)) + 20);
  const bottom = names.length * rowHeight + 4;
  const x = (value) => left + ((width - margin - left) * value) / ticks.at(-1);
  const y = (row) => (row + 0.5) * rowHeight;
  const centred = { "text-anchor": "middle", fill: CHART.muted };
  const elements = [
    ticks.map((tick) => [chartLine(x(tick), 0, x(tick), bottom, CHART.grid), chartText(x(tick), bottom + 11, tidy(tick), centred)]),
    names.map((name, i) => chartText(left - 8, y(i), shorten(name, left - 14), { "text-anchor": "end" })),
    chartText(x(ticks.at(-1) / 2), bottom + 29, axisName, centred)];
  return { x, y, elements, height: bottom + 38 };
}

/** A bar for each of `rows`: { name, value, text, colour, low, high }, the last two for an interval. */
function barChart(width, rows, axisName, leastStep = 0) {
  const margin = CHART.letterWidth * Math.max(...rows.map((row) => row.text.length)) + 18;
  const ticks = axisTicks(0, Math.max(...rows.map((row) => row.high ?? row.value)), leastStep);
  const { x, y, elements, height } = barChartFrame(width, rows.map((row) => row.name), margin, ticks, axisName);
  const bars = rows.map((row, i) => [
    chartBar(x(0), y(i) - 8, x(row.value) - x(0), 16, row.colour ?? CHART.accent, `${row.name}: ${row.text}`),
    row.low != null && svg("path", { d: `M${x(row.low)} ${y(i) - 4}v8m0-4H${x(row.high)}m0-4v8`, stroke: CHART.ink, fill: "none" }),
    chartText(width, y(i), row.text, { "text-anchor": "end" })]);
  return chartRoot(width, height, [elements, bars]);
}

/** Names and colours in rows. Returns the elements and the height that they take. */
function chartKey(series, left, top, width) {
  let [x, y] = [left, top];
  const elements = series.map(({ name, colour }) => {
    const room = 30 + CHART.letterWidth * name.length;
    if (x > left && x + room > width) [x, y] = [left, y + 19];
    x += room;
    return [chartBar(x - room, y, 11, 11, colour, name), chartText(x - room + 16, y + 6, name)];
  });
  return { elements, height: series.length ? y - top + 16 : 0 };
}

/** A bar from 0 to 100 for each of `names`, cut into `series`: { name, colour, values }. */
function shareChart(width, names, series, axisName) {
  const bars = barChartFrame(width, names, 16, [0, 25, 50, 75, 100], axisName);
  const pieces = names.map((_, i) => {
    let base = 0;
    return series.filter(({ values }) => values[i] > 0).map(({ name, colour, values }) => {
      base += values[i];
      return chartBar(bars.x(base - values[i]), bars.y(i) - 8, bars.x(values[i]) - bars.x(0), 16, colour, `${name}: ${percent(values[i], 1)}`);
    });
  });
  const key = chartKey(series, bars.x(0), bars.height + 4, width);
  return chartRoot(width, bars.height + key.height + 4, [bars.elements, pieces, key.elements]);
}

/** Axes around what `drawMarks(x, y)` returns. x runs from 0 to 1, and `xTicks` lists [x, text]. */
function plot(width, { xTicks, yTicks, xName, yName, key = [] }, drawMarks) {
  const [left, right, top, bottom] = [52, width - 14, 10, 210];
  const x = (share) => left + (right - left) * share;
  const y = (value) => bottom - ((bottom - top) * (value - yTicks[0])) / (yTicks.at(-1) - yTicks[0]);
  const centred = { "text-anchor": "middle", fill: CHART.muted };
  const legend = chartKey(key, left, bottom + 48, width);
  return chartRoot(width, bottom + 46 + legend.height, [
    yTicks.map((tick) => [
      chartLine(left, y(tick), right, y(tick), CHART.grid),
      chartText(left - 7, y(tick), tidy(tick), { "text-anchor": "end", fill: CHART.muted })]),
    drawMarks(x, y),
    xTicks.map(([share, text]) => chartText(x(share), bottom + 12, text, centred)),
    chartText(x(0.5), bottom + 31, xName, centred),
    chartText(0, 0, yName, { ...centred, transform: `translate(8 ${(top + bottom) / 2}) rotate(-90)` }),
    legend.elements]);
}

/** Stacked columns. `spans` lists each column's [from, to] in x, and each of `series` is { name, colour, values }. */
function columnChart(width, axes, spans, series, describe) {
  const column = (x, y, [from, to], i) => {
    let base = 0;
    return series.filter(({ values }) => values[i] > 0).map(({ name, colour, values }) => {
      base += values[i];
      const height = y(base - values[i]) - y(base);
      return chartBar(x(from), y(base), x(to) - x(from), height, colour, `${name}: ${describe(values[i])}`);
    });
  };
  return plot(width, { ...axes, key: series }, (x, y) => spans.map((span, i) => column(x, y, span, i)));
}

/** `points` lists [x, value]. The line breaks where a value is null. */
function lineChart(width, axes, points) {
  const known = points.filter(([, value]) => value != null);
  const values = known.map(([, value]) => value);
  const yTicks = axisTicks(Math.min(axes.from, ...values), Math.max(axes.from, ...values));
  return plot(width, { ...axes, yTicks }, (x, y) => {
    const steps = points.map(([at, value], i) =>
      (value == null ? "" : `${points[i - 1]?.[1] == null ? "M" : "L"}${x(at)} ${y(value)}`));
    const dot = ([at, value]) =>
      svg("circle", { cx: x(at), cy: y(value), r: 3, fill: CHART.accent }, svg("title", {}, rounded(value)));
    return [svg("path", { d: steps.join(""), fill: "none", stroke: CHART.accent, "stroke-width": 2 }), known.map(dot)];
  });
}

/** A card with one chart, or a choice of them: `charts` maps names to functions that draw at a width. */
function chartCard(title, charts, caption, attributes = {}) {
  const names = Object.keys(charts);
  const holder = html("div");
  let [chosen, width] = [names[0], 0];
  const draw = (drawnWidth = width) => {
    fill(holder, charts[chosen](drawnWidth)).firstChild.setAttribute("aria-label", title);
  };
  const resize = () => {
    if (holder.clientWidth === 0 || holder.clientWidth === width || matchMedia("print").matches) return;
    width = holder.clientWidth;
    draw();
  };
  new ResizeObserver(oncePerFrame(resize)).observe(holder);
  addEventListener("beforeprint", () => draw(holder.closest(".pair > :not(.wide)") ? PAPER_CHART_WIDTH / 2 : PAPER_CHART_WIDTH));
  addEventListener("afterprint", () => draw());
  const choose = (name) => {
    chosen = name;
    draw();
  };
  const save = () => {
    const text = new XMLSerializer().serializeToString(holder.firstChild);
    saveFile(`${title.toLowerCase().replaceAll(" ", "-")}.svg`, new Blob([text], { type: "image/svg+xml" }));
  };
  return html("figure", { class: "card", ...attributes },
    html("div", { class: "tools" },
      html("h3", {}, title),
      names.length > 1 && choices(Object.fromEntries(names.map((name) => [name, name])), chosen, choose),
      button("Save SVG", save, { class: "quiet" })),
    holder,
    caption && html("figcaption", { class: "muted" }, prose(caption)));
}
