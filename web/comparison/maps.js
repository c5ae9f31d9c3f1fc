// The two surveys from above, and how far the surface rose or fell between them.

const RISE_RAMP = [[140, 45, 20], [226, 140, 74], [250, 250, 247], [86, 160, 204], [20, 66, 140]];
const RISE_RANGE_LIMITS = 5; // the ramp ends at this many times the least change that can be detected

/** Changes too small to detect are drawn as none. */
async function loadRise({ columns, rows, left, top, cell, limitSteps, packed }) {
  const steps = new Int8Array((await unpack(packed)).buffer);
  const colours = Array.from({ length: 256 }, (_, i) => {
    const limits = (i - 128) / limitSteps;
    return i === 0 ? [0, 0, 0, 0] : [...rampColour(RISE_RAMP, Math.abs(limits) <= 1 ? 0.5 : 0.5 + limits / RISE_RANGE_LIMITS / 2), 255];
  });
  const cells = new ImageData(columns, rows);
  steps.forEach((step, i) => cells.data.set(colours[step + 128], 4 * i));
  return { left, top, width: columns * cell, height: rows * cell, picture: canvasOf(cells) };
}

function drawRiseKey(context, width) {
  const range = DATA.scaled && metres(RISE_RANGE_LIMITS * DATA.rise.limitSteps * DATA.rise.step);
  drawRampKey(context, width - 16, 8, RISE_RAMP, range ? `−${range}` : "lower", range ? `+${range}` : "higher");
}

class ChangeMaps {
  /** `onPick` hears of a colony that was clicked, or of undefined. */
  constructor(card, colonies, rasters, onPick) {
    Object.assign(this, { colonies, selected: null, showsAll: false });
    const names = [`First: ${DATA.titles[0]}`, `Second: ${DATA.titles[1]}`, "Change in height"];
    const panes = rasters.map((raster, i) => ({
      name: () => names[i],
      raster: () => raster,
      draw: (context, toScreen, width) => {
        this.drawOutlines(context, toScreen);
        if (i === 2) drawRiseKey(context, width);
      },
    }));
    this.plan = new PlanView(rasters[2], panes, DATA.scaled, { click: (x, y) => onPick(colonies.find(({ outline }) => insideOutline(outline, x, y))) });
    const outlineAll = (showsAll) => Object.assign(this, { showsAll }).plan.redraw();
    fill(card,
      html("div", { class: "tools" }, html("h3", {}, "From above"), toggle("Outline every colony", false, outlineAll), this.plan.tools("reef-change.png")),
      this.plan.element,
      muted("Outlines have the colour of the colony's fate. In the last map, white is no change that can be detected, and grey is ground that one survey did not see."));
  }

  drawOutlines(context, toScreen) {
    for (const [fate, { colour, changed }] of Object.entries(FATES)) {
      const outlines = this.colonies.filter((colony) => colony.fate === fate).map((colony) => colony.outline.map(toScreen));
      if (changed || this.showsAll) strokeLines(context, outlines, colour, changed ? 1.8 : 0.8, { closed: true });
    }
    if (this.selected) strokeLines(context, [this.selected.outline.map(toScreen)], INK.light, 2, { closed: true, dash: [4, 4] });
  }

  select(colony, moves) {
    this.selected = colony;
    if (moves && colony.outline.length) this.plan.show(colony.x, colony.y, 2 * Math.max(...colony.outline.map(([x, y]) => Math.hypot(x - colony.x, y - colony.y))));
    this.plan.redraw();
  }
}
