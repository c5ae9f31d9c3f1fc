// Marks on a 2D canvas, in CSS pixels, that read on any reef.

const INK = { light: "#fff", dark: "#0d1f29", chosen: "#ffd84d", path: "#7fe3ea" };

/** Null in `points` lifts the pen. */
function trace(context, points, closed = false) {
  points.forEach((point, i) => point && context[points[i - 1] ? "lineTo" : "moveTo"](point[0], point[1]));
  if (closed) context.closePath();
}

function strokeLines(context, lines, colour, width, { closed = false, dash = [] } = {}) {
  context.save();
  context.beginPath();
  for (const line of lines) trace(context, line, closed);
  context.setLineDash(dash);
  context.lineJoin = "round";
  Object.assign(context, { strokeStyle: `${INK.dark}66`, lineWidth: width + 1.6 }).stroke();
  Object.assign(context, { strokeStyle: colour, lineWidth: width }).stroke();
  context.restore();
}

function drawDot(context, [x, y], colour) {
  context.beginPath();
  context.arc(x, y, 4, 0, 2 * Math.PI);
  Object.assign(context, { fillStyle: colour, strokeStyle: INK.dark, lineWidth: 1.5 }).fill();
  context.stroke();
}

/** Text on a dark plate. `side` is the share of the plate that lies left of x. */
function drawTag(context, [x, y], text, side = 0.5) {
  context.font = "500 12px Inter, system-ui, sans-serif";
  const width = context.measureText(text).width + 12;
  context.beginPath();
  context.roundRect(x - side * width, y - 10, width, 20, 4);
  Object.assign(context, { fillStyle: `${INK.dark}d0` }).fill();
  Object.assign(context, { fillStyle: INK.light, textAlign: "left", textBaseline: "middle" });
  context.fillText(text, x - side * width + 6, y + 0.5);
}

function drawScaleBar(context, left, bottom, pixelsPerMetre) {
  const length = roundStep(150 / pixelsPerMetre);
  const right = left + length * pixelsPerMetre;
  drawTag(context, [right + 6, bottom - 6], length < 1 ? `${tidy(100 * length)} cm` : `${tidy(length)} m`, 0);
  const bar = [[left, bottom - 10], [left, bottom - 2], [right, bottom - 2], [right, bottom - 10]];
  strokeLines(context, [bar], INK.light, 4);
  strokeLines(context, [bar], INK.dark, 2);
}

/** The key to a colour ramp, with its top right corner at (right, top). */
function drawRampKey(context, right, top, ramp, lowText, highText) {
  const [width, height] = [110, 10];
  const left = right - width - 64;
  const gradient = context.createLinearGradient(left, 0, left + width, 0);
  ramp.forEach((rgb, i) => gradient.addColorStop(i / (ramp.length - 1), cssColour(rgb)));
  Object.assign(context, { fillStyle: gradient }).fillRect(left, top + 5, width, height);
  Object.assign(context, { strokeStyle: INK.dark, lineWidth: 1 }).strokeRect(left, top + 5, width, height);
  drawTag(context, [left - 4, top + 10], lowText, 1);
  drawTag(context, [left + width + 4, top + 10], highText, 0);
}

function canvasOf(imageData) {
  const canvas = html("canvas", { width: imageData.width, height: imageData.height });
  canvas.getContext("2d").putImageData(imageData, 0, 0);
  return canvas;
}

/** The canvases on one, each with its top left corner at place(canvas, i). */
function sheetOf(canvases, place) {
  const spots = canvases.map(place);
  const reach = (side, axis) => Math.max(...canvases.map((canvas, i) => spots[i][axis] + canvas[side]));
  const sheet = html("canvas", { width: reach("width", 0), height: reach("height", 1) });
  canvases.forEach((canvas, i) => sheet.getContext("2d").drawImage(canvas, ...spots[i]));
  return sheet;
}

const savePng = (name, canvas) => canvas.toBlob((blob) => saveFile(name, blob));
