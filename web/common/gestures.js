// Mouse, touch and keys on a view, reduced to dragging, zooming and clicking. Positions are CSS pixels in the view.

const CLICK_SLOP_PX = 4;
const KEY_STEP_PX = 40;
const KEY_ZOOM = 1.3;

/** `on` has drag(dx, dy, sideways), zoom(factor, x, y), click(x, y) and doubleClick(x, y). `sideways` is true for a
 * drag with the right button, Shift or two fingers. */
function watchGestures(element, on) {
  element.tabIndex = 0;
  watchPointers(element, on);
  element.addEventListener("contextmenu", (event) => event.preventDefault());
  element.addEventListener("dblclick", (event) => on.doubleClick(event.offsetX, event.offsetY));
  element.addEventListener("wheel", (event) => {
    // Until the view has been clicked, the wheel scrolls the page. A pinch on a touchpad arrives with ctrlKey.
    if (document.activeElement !== element && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
    on.zoom(Math.exp(-clamp(pixels, -150, 150) / 500), event.offsetX, event.offsetY);
  }, { passive: false });
  element.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    const factor = { "+": KEY_ZOOM, "=": KEY_ZOOM, "-": 1 / KEY_ZOOM }[event.key];
    if (event.ctrlKey || event.metaKey || !(step || factor)) return;
    event.preventDefault();
    if (step) on.drag(KEY_STEP_PX * step[0], KEY_STEP_PX * step[1], event.shiftKey);
    else on.zoom(factor, element.clientWidth / 2, element.clientHeight / 2);
  });
}

function watchPointers(element, on) {
  const down = new Map();
  let travelled = 0;
  element.addEventListener("pointerdown", (event) => {
    element.setPointerCapture(event.pointerId);
    element.focus({ preventScroll: true });
    down.set(event.pointerId, [event.offsetX, event.offsetY]);
    travelled = down.size > 1 ? Infinity : 0;
  });
  element.addEventListener("pointermove", (event) => {
    const before = down.get(event.pointerId);
    if (!before) return;
    const now = [event.offsetX, event.offsetY];
    const [dx, dy] = [now[0] - before[0], now[1] - before[1]];
    const other = [...down.values()].find((at) => at !== before);
    down.set(event.pointerId, now);
    travelled += Math.hypot(dx, dy);
    if (other) {
      const apart = (at) => Math.max(1, Math.hypot(at[0] - other[0], at[1] - other[1]));
      on.zoom(apart(now) / apart(before), (now[0] + other[0]) / 2, (now[1] + other[1]) / 2);
      on.drag(dx / 2, dy / 2, true);
    } else if (travelled > CLICK_SLOP_PX) {
      on.drag(dx, dy, event.shiftKey || event.buttons > 1);
    }
  });
  element.addEventListener("pointerup", (event) => {
    const clicked = down.delete(event.pointerId) && travelled <= CLICK_SLOP_PX && event.button === 0;
    if (clicked) on.click(event.offsetX, event.offsetY);
  });
  element.addEventListener("pointercancel", (event) => down.delete(event.pointerId));
}
