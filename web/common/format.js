// Numbers and colours for people. Null stands for a value that is not known.

const UNKNOWN = "–";

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const times = (value, factor) => (value == null ? null : value * factor);

function quantile(values, share) {
  return values.length ? Float64Array.from(values).sort()[Math.round(share * (values.length - 1))] : null;
}

const fixed = (value, places = 0) => (value == null ? UNKNOWN : value.toFixed(places).replace("-", "−"));

/** Three significant digits, but never fewer than the whole number's. */
function rounded(value) {
  return fixed(value, value ? clamp(2 - Math.floor(Math.log10(Math.abs(value))), 0, 5) : 0);
}

const withUnit = (text, unit) => (text === UNKNOWN ? text : `${text}\u00a0${unit}`);
const percent = (value, places = 0) => (value == null ? UNKNOWN : `${fixed(value, places)}%`);
const metres = (value) => (value != null && Math.abs(value) < 1 ? withUnit(fixed(100 * value, 1), "cm") : withUnit(fixed(value, 2), "m"));
const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;
const clock = (seconds) => `${Math.floor(Math.round(seconds) / 60)}:${String(Math.round(seconds) % 60).padStart(2, "0")}`;
const duration = (seconds) => (seconds < 120 ? `${fixed(seconds)} seconds` : `${fixed(seconds / 60, 1)} minutes`);
const baseName = (path) => path.replace(/[\\/]+$/, "").split(/[\\/]/).pop();

/** The largest of 1, 2 or 5 times a power of ten that is at most `value`. */
function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [5, 2, 1].find((digit) => digit * power <= value * (1 + 1e-9));
}

const tidy = (value) => String(Number(value.toPrecision(10)));

const cssColour = (rgb) => `rgb(${rgb.map(Math.round).join(",")})`;

/** Its lightness rises steadily, so it reads in grey and with any colour vision. */
const HEIGHT_RAMP = [[36, 32, 92], [38, 88, 150], [36, 146, 156], [108, 194, 128], [222, 224, 118], [255, 250, 214]];

function rampColour(ramp, share) {
  const at = clamp(share, 0, 1) * (ramp.length - 1);
  const below = Math.min(Math.floor(at), ramp.length - 2);
  return ramp[below].map((value, i) => value + (at - below) * (ramp[below + 1][i] - value));
}
