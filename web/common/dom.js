// Building elements. Text only ever enters the page as text nodes, so nobody's names can become markup.

const $ = (selector) => document.querySelector(selector);

/** Null, undefined and false are left out, so that a child can be conditional. */
function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => (child ?? false) !== false));
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if ((value ?? false) !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const button = (text, onclick, attributes = {}) => html("button", { type: "button", onclick, ...attributes }, text);

const muted = (...children) => html("p", { class: "muted" }, children);

const swatch = (colour) => html("i", { class: "swatch", style: `background:${colour}` });

/** Sets what stands between backticks as code. */
const prose = (text) => text.split("`").map((part, i) => (i % 2 ? html("code", {}, part) : part));

/** Buttons of which one is pressed. `options` maps values to their names. */
function choices(options, chosen, onChoose) {
  const buttons = Object.entries(options).map(([value, name]) => {
    const press = (event) => {
      for (const other of buttons) other.setAttribute("aria-pressed", other === event.currentTarget);
      onChoose(value);
    };
    return button(name, press, { "aria-pressed": String(value === chosen), "data-choice": value });
  });
  return html("span", { class: "choices", role: "group" }, buttons);
}

function toggle(name, pressed, onToggle, attributes = {}) {
  const press = (event) => {
    pressed = !pressed;
    event.currentTarget.setAttribute("aria-pressed", pressed);
    onToggle(pressed);
  };
  return button(name, press, { "aria-pressed": String(pressed), ...attributes });
}

/** `level` is good, care, bad or note. */
function headline(level, title, text) {
  return html("div", { class: `headline ${level}` }, html("h2", {}, title), html("p", {}, prose(text)));
}

function levelMark(level) {
  const [sign, meaning] = { good: ["✓", "good"], care: ["!", "caution"], bad: ["✕", "problem"], note: ["i", "note"] }[level];
  return html("span", { class: `mark ${level}`, role: "img", "aria-label": meaning }, sign);
}

function checkList(checks) {
  const item = ({ level, topic, text }) =>
    html("li", { class: level }, levelMark(level), html("b", {}, topic), html("span", {}, prose(text)));
  return html("ul", { class: "checks" }, checks.map(item));
}

function keyFigure(name, value, unit, detail) {
  return html("div", { class: "card" },
    html("span", { class: "name" }, name),
    html("b", {}, value, value !== UNKNOWN && unit && html("small", {}, unit)),
    html("span", { class: "muted" }, detail));
}

/** A function that has `draw` run once before the next frame, however often it is called. */
function oncePerFrame(draw) {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      draw();
    });
  };
}

/** Gives a canvas one pixel for each of the screen's, and returns their number per CSS pixel. */
function sharpen(canvas) {
  const ratio = Math.min(devicePixelRatio, 2);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * ratio));
  if (width > 0 && (canvas.width !== width || canvas.height !== height)) Object.assign(canvas, { width, height });
  return ratio;
}
