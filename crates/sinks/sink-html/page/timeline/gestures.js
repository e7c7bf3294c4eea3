// The wheel, dragging, the buttons and the keys, as moves of the viewport.

import { byId } from "./dom.js";

const ZOOM_STEP = 1.6;
const PAN_STEP = 0.15;
/** The pointer may move this far in a click. */
const CLICK_PIXELS = 4;
/** A wheel that was scrolling the page this recently goes on doing so when the timeline passes under it. */
const SCROLL_PAUSE_MS = 300;

/**
 * @param {import("./viewport.js").Viewport} viewport
 * @param {{click: (event: MouseEvent) => void, hover: (event: MouseEvent) => void, keys: Record<string, () => void>}} acts
 */
export function followGestures(viewport, acts) {
  followWheel(viewport);
  followPointer(viewport, acts);
  /** @type {[button: string, keys: string[], move: () => void][]} */
  const moves = [
    ["zoom-in", ["w", "+", "="], () => viewport.zoom(ZOOM_STEP)],
    ["zoom-out", ["s", "-"], () => viewport.zoom(1 / ZOOM_STEP)],
    ["pan-left", ["a", "arrowleft"], () => viewport.pan(-PAN_STEP * viewport.width)],
    ["pan-right", ["d", "arrowright"], () => viewport.pan(PAN_STEP * viewport.width)],
    ["zoom-all", ["0"], () => viewport.showAll()],
  ];
  const byKey = new Map(Object.entries(acts.keys));
  for (const [id, keys, move] of moves) {
    byId(id).addEventListener("click", move);
    for (const key of keys) byKey.set(key, move);
  }
  addEventListener("keydown", (event) => {
    const act = byKey.get(event.key.toLowerCase());
    const isMeant = byId("timeline").matches(":hover, :focus-within") && !(event.target instanceof HTMLInputElement);
    if (!act || !isMeant || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  });
}

/** @param {import("./viewport.js").Viewport} viewport */
function followWheel(viewport) {
  let scrolledAt = -Infinity;
  addEventListener("wheel", (event) => {
    if (!event.defaultPrevented) scrolledAt = event.timeStamp;
  });
  /** @param {WheelEvent} event */
  const turn = (event) => {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const isSideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const scrolls = event.timeStamp - scrolledAt < SCROLL_PAUSE_MS || (viewport.isWhole && event.deltaY > 0);
    if (scrolls && !isSideways && !event.ctrlKey) return;
    event.preventDefault();
    if (isSideways) viewport.pan((event.deltaX || event.deltaY) * pixels);
    else viewport.zoom(ZOOM_STEP ** ((-event.deltaY * pixels) / 100), event.offsetX);
  };
  byId("plot").addEventListener("wheel", turn, { passive: false });
}

/**
 * @param {import("./viewport.js").Viewport} viewport
 * @param {{click: (event: MouseEvent) => void, hover: (event: MouseEvent) => void}} acts
 */
function followPointer(viewport, { click, hover }) {
  const plot = byId("plot");
  /** @type {PointerEvent | null} */
  let last = null;
  let travelled = 0;
  plot.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    [last, travelled] = [event, 0];
    plot.setPointerCapture(event.pointerId);
  });
  plot.addEventListener("pointermove", (event) => {
    if (!last) return hover(event);
    const [left, up] = [last.clientX - event.clientX, last.clientY - event.clientY];
    [last, travelled] = [event, travelled + Math.hypot(left, up)];
    if (travelled <= CLICK_PIXELS) return;
    viewport.pan(left);
    byId("scroller").scrollTop += up;
  });
  plot.addEventListener("lostpointercapture", () => {
    last = null;
  });
  plot.addEventListener("click", (event) => travelled <= CLICK_PIXELS && click(event));
}
