// Draws one frame of the timeline.

import { CATEGORIES, firstFrom, spanOf } from "./blocks.js";
import { counted, formatNumber, moment, quantity } from "./format.js";
import { AXIS_HEIGHT, ROW_HEIGHT, TRACK_PADDING } from "./layout.js";
import { isDark } from "./theme.js";

const SLICE_HEIGHT = ROW_HEIGHT - 1;
const PIXELS_BETWEEN_TICKS = 120;
const NARROWEST_LABEL = 32;
const SLIVER_LIGHTNESS = 0.66;
const MARK = CATEGORIES.indexOf("mark");
/** By category, so that the GPU's own work stands out from the host's. */
const CHROMAS = CATEGORIES.map((name) =>
  /range|operator|Python/.test(name) ? 0.06 : name.includes("call") ? 0.085 : 0.12,
);

/**
 * @typedef {object} Scene
 * @property {import("./trace.js").Trace} trace
 * @property {import("./viewport.js").Viewport} viewport
 * @property {import("./layout.js").Layout} layout
 * @property {Choice | null} choice
 * @property {boolean[] | null} isMatch For each descriptor, while something is sought.
 */

/**
 * @param {number} value
 * @param {string | null} unit
 */
export const sampleValue = (value, unit) =>
  unit === "B" ? quantity(value, unit) : `${formatNumber(value)} ${unit}`.trim();

export class Frame {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Scene} scene
   */
  constructor(canvas, scene) {
    const style = getComputedStyle(canvas);
    const names = ["text", "quiet", "line", "panel", "shade", "accent"];
    this.colours = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
    this.dark = isDark();
    this.scene = scene;
    this.viewport = scene.viewport;
    this.height = canvas.clientHeight;
    canvas.width = Math.round(this.viewport.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    [this.pen.font, this.pen.textBaseline] = [`11px ${style.fontFamily}`, "middle"];
    /** @type {Map<string, number>} */
    this.textWidths = new Map();
  }

  /** @param {number} scrolled How many pixels of the tracks are above the top. */
  paint(scrolled) {
    const { width } = this.viewport;
    const ticks = this.ticks();
    for (const { x } of ticks) this.box(this.colours.shade, x, 0, 1, this.height);
    this.pen.translate(0, -scrolled);
    for (const { top, height, track } of this.scene.layout.bands) {
      if (top + height < scrolled || top > scrolled + this.height) continue;
      if (!track) this.box(this.colours.shade, 0, top, width, height);
      else if (track.unit !== null) this.counter(track, top + TRACK_PADDING, height - 2 * TRACK_PADDING);
      else
        for (const [depth, row] of track.rows.entries()) this.row(track, row, top + TRACK_PADDING + depth * ROW_HEIGHT);
      this.box(this.colours.line, 0, top + height - 1, width, 1);
    }
    if (this.scene.choice) this.choice(this.scene.choice);
    this.pen.translate(0, scrolled);
    this.box(this.colours.panel, 0, 0, width, AXIS_HEIGHT);
    this.box(this.colours.line, 0, AXIS_HEIGHT - 1, width, 1);
    for (const { x, label } of ticks) {
      this.box(this.colours.line, x, 6, 1, AXIS_HEIGHT - 6);
      if (x + this.pen.measureText(label).width + 4 < width)
        this.text(this.colours.quiet, label, x + 4, AXIS_HEIGHT / 2, Infinity);
    }
  }

  /** @type {(colour: string, x: number, y: number, width: number, height: number) => void} */
  box(colour, x, y, width, height) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, height);
  }

  /** @type {(colour: string, text: string, x: number, middle: number, room: number) => void} */
  text(colour, text, x, middle, room) {
    const width = this.textWidths.get(text) ?? this.pen.measureText(text).width;
    this.textWidths.set(text, width);
    this.pen.fillStyle = colour;
    if (width <= room) this.pen.fillText(text, x, middle);
    else this.pen.fillText(`${text.slice(0, Math.max(1, (text.length * room) / width - 2))}…`, x, middle, room);
  }

  ticks() {
    const { start, end, nanosPerPixel } = this.viewport;
    const least = Math.max(1, PIXELS_BETWEEN_TICKS * nanosPerPixel);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((digit) => digit * power >= least) ?? 10);
    const [first, largest] = [Math.ceil(start / step), Math.max(end, -start)];
    return Array.from({ length: Math.floor(end / step) - first + 1 }, (_, at) => {
      const time = (first + at) * step;
      return { x: Math.round(this.viewport.xOf(time)), label: moment(time, step, largest) };
    });
  }

  /**
   * From its left to its right edge, within the picture and at least a pixel wide.
   * @type {(start: number, end: number) => [number, number]}
   */
  edges(start, end) {
    const left = Math.floor(Math.max(-2, this.viewport.xOf(start)));
    return [left, Math.max(left + 1, Math.floor(Math.min(this.viewport.width + 2, this.viewport.xOf(end))))];
  }

  /** @type {(track: Track, row: Row, top: number) => void} */
  row(track, row, top) {
    const { pen, viewport } = this;
    const { trace, isMatch } = this.scene;
    const { start, end, count, sum, descriptor, category } = trace.blocksOf(track, row, viewport.nanosPerPixel);
    let [painted, wasSought] = [-Infinity, false];
    for (let index = firstFrom(end, viewport.start); start[index] <= viewport.end; index++) {
      const [left, right] = this.edges(start[index], end[index]);
      const isSought = !isMatch || isMatch[descriptor[index]];
      if (right <= painted && (wasSought || !isSought)) continue;
      [painted, wasSought] = [right, isSought];
      const [{ hue, short }, width, isSummary] = [trace.descriptors[descriptor[index]], right - left, count[index] > 1];
      const busy = isSummary ? sum[index] / Math.max(1, end[index] - start[index]) : 1;
      pen.globalAlpha = (isSought ? 1 : 0.15) * (0.45 + 0.55 * busy);
      // A sliver has no text on it, and needs a stronger colour to be seen.
      const lightness = SLIVER_LIGHTNESS + (this.dark ? -0.17 : 0.17) * Math.min(1, (width - 1) / 12);
      const colour = `oklch(${lightness} ${CHROMAS[category[index]]} ${hue})`;
      if (category[index] === MARK && !isSummary) this.mark(left, top);
      else this.box(colour, left, top, width > 3 ? width - 1 : width, SLICE_HEIGHT);
      if (isSummary && width > 12) this.hatch(left, top, width - 1);
      if (width < NARROWEST_LABEL) continue;
      pen.globalAlpha = isSought ? 1 : 0.3;
      const [label, x] = [isSummary ? counted(count[index], "event") : short, Math.max(0, left) + 3];
      this.text(this.colours.text, label, x, top + ROW_HEIGHT / 2, right - x - 3);
    }
    pen.globalAlpha = 1;
  }

  /** @type {(x: number, top: number) => void} */
  mark(x, top) {
    this.pen.fillStyle = this.colours.accent;
    this.pen.fill(new Path2D(`M${x + 0.5} ${top + 3}l5 6l-5 6l-5 -6z`));
  }

  /**
   * Tells a summary from an event.
   * @type {(left: number, top: number, width: number) => void}
   */
  hatch(left, top, width) {
    for (const y of [2, SLICE_HEIGHT - 3]) this.box(this.colours.panel, left, top + y, width, 1);
  }

  /**
   * Each value holds until the next. A summary has its mean, and above that its highest value, fainter.
   * @type {(track: Track, top: number, height: number) => void}
   */
  counter(track, top, height) {
    const { pen, viewport } = this;
    const { trace } = this.scene;
    const whole = trace.blocksOf(track, track.rows[0], Infinity);
    const low = whole.least.reduce((low, own) => Math.min(low, own), 0);
    const high = whole.most.reduce((high, own) => Math.max(high, own), 0);
    /** @param {number} value */
    const yOf = (value) => top + height - ((value - low) / (high - low || 1)) * height;
    const { start, end, count, sum, most } = trace.blocksOf(track, track.rows[0], viewport.nanosPerPixel);
    const [means, peaks] = [new Path2D(), new Path2D()];
    for (let index = Math.max(0, firstFrom(start, viewport.start) - 1); start[index] <= viewport.end; index++) {
      const [left, right] = this.edges(start[index], start[index + 1] ?? 2 * end[index] - (end[index - 1] ?? 0));
      means.rect(left, yOf(0), right - left, yOf(sum[index] / count[index]) - yOf(0));
      peaks.rect(left, yOf(0), right - left, yOf(most[index]) - yOf(0));
    }
    [pen.fillStyle, pen.globalAlpha] = [this.colours.accent, 0.25];
    pen.fill(peaks);
    pen.fill(means);
    pen.globalAlpha = 1;
    this.text(this.colours.text, sampleValue(high, track.unit), 4, top + 7, Infinity);
  }

  /** @param {Choice} choice */
  choice({ spot, counterparts }) {
    const { pen } = this;
    /** @param {Spot} own */
    const outline = (own) => {
      const [top, { start, end }] = [this.scene.layout.topOf(own), spanOf(own)];
      if (top === undefined) return undefined;
      const [left, right] = this.edges(start, end);
      pen.strokeRect(left, top, right - left, SLICE_HEIGHT);
      return { x: Math.max(-1e5, Math.min(1e5, this.viewport.xOf(start))), top };
    };
    [pen.strokeStyle, pen.fillStyle, pen.lineWidth] = [this.colours.text, this.colours.text, 1.5];
    const here = outline(spot);
    for (const there of counterparts.map(outline)) {
      if (!here || !there) continue;
      const [call, work] = spot.track.device ? [there, here] : [here, there];
      const [from, to] = [call.top + SLICE_HEIGHT, work.top - 6];
      const bend = (from + to) / 2;
      pen.stroke(new Path2D(`M${call.x} ${from}C${call.x} ${bend} ${work.x} ${bend} ${work.x} ${to}`));
      pen.fill(new Path2D(`M${work.x} ${work.top}l-4 -7h8z`));
    }
  }
}
