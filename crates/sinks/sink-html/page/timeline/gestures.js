// What the wheel and the pointer do on the plot.

import { AXIS_HEIGHT } from "./layout.js";

export const ZOOM_STEP = 1.6;
/** The pointer may move this far in a click. */
const CLICK_PIXELS = 4;
/** A wheel that was scrolling the page this recently goes on doing so when the timeline passes under it. */
const SCROLL_PAUSE_MS = 300;

/** @typedef {{x: number, y: number}} Point On the plot. */

/**
 * @param {HTMLElement} plot
 * @param {import("./viewport.js").Viewport} viewport
 */
export function followWheel(plot, viewport) {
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
  plot.addEventListener("wheel", turn, { passive: false });
}

/**
 * A drag selects. With Shift or the middle button it pans, and so does a finger anywhere but on the axis.
 * @param {HTMLElement} plot
 * @param {object} acts
 * @param {(point: Point) => void} acts.click
 * @param {(point: Point, event: MouseEvent) => void} acts.hover
 * @param {(from: Point, to: Point, isDone: boolean) => void} acts.select
 * @param {(left: number, up: number) => void} acts.pan
 */
export function followPointer(plot, { click, hover, select, pan }) {
  /** @param {MouseEvent} event */
  const pointOf = ({ clientX, clientY }) => {
    const { left, top } = plot.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  };
  /** @type {{first: Point, last: Point, pans: boolean, hasMoved: boolean} | null} */
  let drag = null;
  plot.addEventListener("pointerdown", (event) => {
    if (event.button > 1) return;
    const first = pointOf(event);
    const pans = event.shiftKey || event.button === 1 || (event.pointerType === "touch" && first.y > AXIS_HEIGHT);
    drag = { first, last: first, pans, hasMoved: false };
    plot.setPointerCapture(event.pointerId);
  });
  // Or the middle button would start the browser's own scrolling.
  plot.addEventListener("mousedown", (event) => event.button === 1 && event.preventDefault());
  plot.addEventListener("pointermove", (event) => {
    const point = pointOf(event);
    if (!drag) return hover(point, event);
    drag.hasMoved ||= Math.hypot(point.x - drag.first.x, drag.pans ? point.y - drag.first.y : 0) > CLICK_PIXELS;
    if (!drag.hasMoved) return;
    if (drag.pans) pan(drag.last.x - point.x, drag.last.y - point.y);
    else select(drag.first, point, false);
    drag.last = point;
  });
  for (const type of /** @type {const} */ (["pointerup", "pointercancel"])) {
    plot.addEventListener(type, (event) => {
      if (drag?.hasMoved && !drag.pans) select(drag.first, drag.last, true);
      else if (drag && !drag.hasMoved && type === "pointerup" && event.button === 0) click(drag.first);
      drag = null;
    });
  }
}
