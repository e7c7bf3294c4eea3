// What the charts share: they are drawn at the width that they have, and read with the pointer or the arrows.

import { fill, html, svg } from "../dom.js";
import { hideTooltip, showTooltip } from "../tooltip.js";

/** @type {Record<string, [across: number, down: number]>} */
const MOVES = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  PageUp: [-20, 0],
  PageDown: [20, 0],
  Home: [-Infinity, 0],
  End: [Infinity, 0],
};

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/**
 * Calls `draw` whenever the element is shown at another width.
 * @param {HTMLElement} element
 * @param {() => void} draw
 */
export function followWidth(element, draw) {
  let width = 0;
  const resized = () => {
    if (element.clientWidth === 0 || element.clientWidth === width) return;
    width = element.clientWidth;
    draw();
  };
  // Drawing may change the height, which an observer must not do itself.
  new ResizeObserver(() => requestAnimationFrame(resized)).observe(element);
  queueMicrotask(resized);
}

/**
 * Round numbers between two, about `count` of them.
 * @type {(least: number, most: number, count: number) => number[]}
 */
export function ticks(least, most, count) {
  const rough = Math.max(1, (most - least) / Math.max(1, count));
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((own) => own * power >= rough) ?? 10);
  const first = Math.ceil(least / step);
  return Array.from({ length: Math.floor(most / step) - first + 1 }, (_, at) => (first + at) * step);
}

/** @type {(style: string, x1: number, y1: number, x2: number, y2: number) => SVGElement} */
export const rule = (style, x1, y1, x2, y2) => svg("line", { class: style, x1, y1, x2, y2 });

/** @type {(text: string, x: number, y: number, anchor?: string, style?: string) => SVGElement} */
export const caption = (text, x, y, anchor = "middle", style = "") =>
  svg("text", { x, y, "text-anchor": anchor, class: style }, [text]);

/**
 * The outline of a rectangle, for a path that has thousands.
 * @type {(x: number, y: number, width: number, height: number) => string}
 */
export const box = (x, y, width, height) => `M${x.toFixed(1)} ${y.toFixed(1)}h${width}v${height}h${-width}z`;

/**
 * A line across the chart for each round value up to `most`, with its label on the left.
 * @param {number} most
 * @param {(value: number) => number} place
 * @param {(value: number) => string} spell
 * @param {number} left
 * @param {number} right
 */
export function valueAxis(most, place, spell, left, right) {
  return ticks(0, most, 5).flatMap((tick) => [
    rule("gridline", left, place(tick), right, place(tick)),
    caption(tick ? spell(tick).replace(/\.0+ /, " ") : "0", left - 6, place(tick) + 4, "end"),
  ]);
}

/** @param {[style: string, label: string][]} entries */
export function legend(entries) {
  const items = entries.map(([style, label]) => html("span", {}, [html("span", { class: `swatch ${style}` }), label]));
  return html("span", { class: "legend quiet" }, items);
}

/** @template Spot */
export class Chart {
  /**
   * @param {string} label
   * @param {Drawing<Spot>} drawing
   */
  constructor(label, drawing) {
    this.drawing = drawing;
    /** @type {Spot | undefined} */
    this.spot = undefined;
    this.marker = svg("path", { class: "marker" });
    const keys = `The arrows move through it${drawing.open ? ", and Enter opens the timeline there" : ""}.`;
    this.plot = html("div", { class: "chart", tabindex: 0, role: "application", "aria-label": `${label}. ${keys}` });
    this.readout = html("p", { class: "readout quiet", "aria-live": "polite" });
    followWidth(this.plot, () => this.draw());
    this.plot.addEventListener("pointermove", (event) => {
      const spot = this.spotAt(event);
      this.plot.style.cursor = spot !== undefined && (drawing.open ?? drawing.chose) ? "pointer" : "";
      if (spot === undefined) hideTooltip();
      else showTooltip(event, ...drawing.describe(spot));
    });
    this.plot.addEventListener("pointerleave", hideTooltip);
    this.plot.addEventListener("click", (event) => {
      const spot = this.spotAt(event);
      if (spot === undefined) return;
      this.choose(spot);
      if (!drawing.chose) drawing.open?.(spot);
    });
    this.plot.addEventListener("keydown", (event) => this.press(event));
  }

  draw() {
    const width = this.plot.clientWidth;
    if (width === 0) return;
    const { height, parts } = this.drawing.draw(width);
    fill(this.plot, [svg("svg", { width, height, "aria-hidden": "true" }, [...parts, this.marker])]);
    this.mark(this.spot);
  }

  /** @param {MouseEvent} event */
  spotAt({ clientX, clientY }) {
    const { left, top } = this.plot.getBoundingClientRect();
    return this.drawing.spotAt(clientX - left, clientY - top);
  }

  /** @param {Spot | undefined} spot */
  mark(spot) {
    this.spot = spot;
    if (spot === undefined) {
      this.marker.removeAttribute("d");
      this.readout.textContent = "";
      return;
    }
    const [title, facts] = this.drawing.describe(spot);
    this.readout.textContent = `${title}: ${facts.map((fact) => fact.join(" ")).join(", ")}.`;
    if (this.marker.isConnected) this.marker.setAttribute("d", this.drawing.outline(spot));
  }

  /** @param {Spot} spot */
  choose(spot) {
    this.mark(spot);
    this.drawing.chose?.(spot);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.key === "Enter" && this.spot !== undefined) this.drawing.open?.(this.spot);
    if (event.altKey || !(event.key in MOVES)) return;
    event.preventDefault();
    this.choose(this.drawing.beside(this.spot, ...MOVES[event.key]));
  }
}
