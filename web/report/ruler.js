// The distance between two points of the reef, in any view. A known distance gives the survey its scale.

/** A tool's `draw`: the points picked so far, and the line between them. */
function drawPicked(context, picked, text) {
  const ends = picked.filter(Boolean);
  strokeLines(context, [ends], INK.chosen, 2);
  for (const end of ends) drawDot(context, end, INK.chosen);
  if (text && ends.length === 2) drawTag(context, [(ends[0][0] + ends[1][0]) / 2, (ends[0][1] + ends[1][1]) / 2 - 16], text);
}

function rescalingForm(ends) {
  const command = html("code", { hidden: true });
  const write = (event) => {
    const length = event.target.valueAsNumber;
    const points = ends.map((end) => end.map((value) => value.toFixed(4)).join(","));
    command.textContent = `reefmap scale DIR --distance ${length} --points=${points.join(",")}`;
    command.hidden = !(length > 0);
  };
  const field = html("input", { type: "number", min: 0, step: "any", oninput: write });
  return [html("label", {}, DATA.scaled ? "To rescale, its true length:" : "For a scale, its true length:", field, "m"), command];
}

function useRuler(reader, ends = []) {
  const measured = ends.length === 2;
  const length = measured && DATA.scaled && metres(distance(...ends));
  const tool = {
    isRuler: true,
    take: (point) => useRuler(reader, ends.length === 1 ? [ends[0], point] : [point]),
    draw: (context, project) => drawPicked(context, ends.map(project), length),
  };
  if (!measured) return reader.useTool(tool, ends.length ? "Click the other end." : "Click a point on the reef.");
  const reading = length && html("span", {}, html("b", { id: "reading" }, length), `, rising ${metres(Math.abs(ends[1][2] - ends[0][2]))}`);
  return reader.useTool(tool, reading, rescalingForm(ends));
}

function rulerButton(reader) {
  const ruler = button("Ruler", () => (reader.tool?.isRuler ? reader.useTool(null) : useRuler(reader)), { class: "ruler" });
  reader.on("tool", () => ruler.setAttribute("aria-pressed", Boolean(reader.tool?.isRuler)));
  return ruler;
}
