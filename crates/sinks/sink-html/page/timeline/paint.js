// Draws one frame of the timeline.

import { counted, duration, formatNumber, moment, quantity } from "../format.js";
import { isDark } from "../theme.js";
import { CATEGORIES, firstFrom, isSummary, spanOf } from "./blocks.js";
import { seenIn } from "./columns.js";
import { AXIS_HEIGHT, ROW_HEIGHT } from "./layout.js";

const SLICE_HEIGHT = ROW_HEIGHT - 1;
const PIXELS_BETWEEN_TICKS = 90;
/** Less of a name says nothing. */
const FEWEST_LETTERS = 6;
const SLIVER_LIGHTNESS = 0.66;
const MARK = CATEGORIES.indexOf("mark");
/** By category, so that the GPU's own work stands out from the host's. */
const CHROMAS = CATEGORIES.map((name) =>
  /range|operator|Python/.test(name) ? 0.06 : name.includes("call") ? 0.085 : 0.12,
);

/**
 * @typedef {object} Scene
 * @property {import("../trace.js").Trace} trace
 * @property {import("./viewport.js").Viewport} viewport
 * @property {import("./layout.js").Layout} layout
 * @property {Choice | null} choice
 * @property {import("./search.js").Search} search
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
    const names = ["text", "quiet", "line", "panel", "shade", "accent", "compute"];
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
    /** In pixels, of those that were drawn. */
    this.widestSummary = 0;
  }

  /** @param {number} scrolled How many pixels of the tracks are above the top. */
  paint(scrolled) {
    const { layout, choice } = this.scene;
    const { width } = this.viewport;
    const ticks = this.ticks();
    for (const { x } of ticks) this.box(this.colours.shade, x, 0, 1, this.height);
    this.pen.translate(0, -scrolled);
    for (const { top, height, inset, process, track } of layout.bands) {
      if (top + height < scrolled || top > scrolled + this.height) continue;
      if (!track) this.heading(process, top, height);
      else if (track.kind === "counter") this.counter(track, top + inset, height - inset - 2);
      else for (const [depth, row] of track.rows.entries()) this.row(track, row, top + inset + depth * ROW_HEIGHT);
      this.box(this.colours.line, 0, top + height - 1, width, 1);
      if (choice?.interval && (choice.interval.process ?? process) === process) this.tint(choice.interval, top, height);
    }
    if (choice?.spot) this.arrows(choice.spot, choice.counterparts);
    this.pen.translate(0, scrolled);
    this.axis(ticks, choice?.interval);
    return this;
  }

  /** @type {(ticks: {x: number, label: string}[], interval: Span | undefined) => void} */
  axis(ticks, interval) {
    const { width } = this.viewport;
    this.box(this.colours.panel, 0, 0, width, AXIS_HEIGHT);
    this.box(this.colours.line, 0, AXIS_HEIGHT - 1, width, 1);
    const [left, right] = interval && this.viewport.shows(interval) ? this.ruler(interval) : [width, width];
    for (const { x, label } of ticks) {
      const past = x + this.widthOf(label) + 6;
      if (x < right && left < past) continue;
      this.box(this.colours.line, x, 6, 1, AXIS_HEIGHT - 9);
      if (past < width) this.text(this.colours.quiet, label, x + 4, AXIS_HEIGHT / 2, Infinity);
    }
  }

  /**
   * It marks where a large trace has all its events.
   * @type {(process: number, top: number, height: number) => void}
   */
  heading(process, top, height) {
    this.box(this.colours.shade, 0, top, this.viewport.width, height);
    for (const own of this.scene.trace.description.detailed) {
      if (own.process !== process || !this.viewport.shows(own)) continue;
      const [left, right] = this.edges(own.start, own.end);
      this.box(this.colours.compute, left, top + height - 6, Math.max(3, right - left), 4);
    }
  }

  /** @type {(interval: Span, top: number, height: number) => void} */
  tint({ start, end }, top, height) {
    const [left, right] = this.edges(start, end);
    this.pen.globalAlpha = 0.12;
    this.box(this.colours.accent, left, top, right - left, height);
    this.pen.globalAlpha = 1;
    for (const x of [left, right - 1]) this.box(this.colours.accent, x, top, 1, height);
  }

  /** @param {Span} interval Returns the edges of its label. */
  ruler({ start, end }) {
    const [[left, right], label] = [this.edges(start, end), end > start ? duration(end - start) : moment(start, 1000)];
    const width = this.widthOf(label) + 12;
    const x = Math.max(0, Math.min((left + right - width) / 2, this.viewport.width - width));
    this.box(this.colours.accent, left, AXIS_HEIGHT - 3, right - left, 3);
    this.box(this.colours.accent, x, 5, width, AXIS_HEIGHT - 5);
    this.text(this.colours.panel, label, x + 6, AXIS_HEIGHT / 2 + 2, Infinity);
    return [x, x + width];
  }

  /** @type {(colour: string, x: number, y: number, width: number, height: number) => void} */
  box(colour, x, y, width, height) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, height);
  }

  /** @param {string} text */
  widthOf(text) {
    const width = this.textWidths.get(text) ?? this.pen.measureText(text).width;
    this.textWidths.set(text, width);
    return width;
  }

  /** @type {(colour: string, text: string, x: number, middle: number, room: number) => void} */
  text(colour, text, x, middle, room) {
    const letters = (text.length * room) / this.widthOf(text);
    this.pen.fillStyle = colour;
    if (letters >= text.length) this.pen.fillText(text, x, middle);
    else if (letters >= FEWEST_LETTERS + 2) this.pen.fillText(`${text.slice(0, letters - 2)}…`, x, middle, room);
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
    const { pen } = this;
    for (const seen of seenIn(this.scene, track, row)) {
      const { blocks, index, left, right, isSought, busy } = seen;
      const [{ hue, short }, width, category] = [
        this.scene.trace.descriptorOf(seen),
        right - left,
        blocks.category[index],
      ];
      // The fainter, the more of its pixels is idle.
      pen.globalAlpha = !isSought ? 0.15 : this.scene.search.isMatch ? 1 : 0.5 + 0.5 * Math.min(1, 1.25 * busy);
      // A sliver has no text on it, and needs a stronger colour to be seen.
      const lightness = SLIVER_LIGHTNESS + (this.dark ? -0.17 : 0.17) * Math.min(1, (width - 1) / 12);
      const colour = `oklch(${lightness} ${CHROMAS[category]} ${hue})`;
      if (category === MARK && !isSummary(seen)) this.mark(left, top);
      else this.box(colour, left, top, width > 3 ? width - 1 : width, SLICE_HEIGHT);
      if (isSummary(seen) && width > 12) this.hatch(left, top, width - 1);
      if (isSummary(seen)) this.widestSummary = Math.max(this.widestSummary, width);
      if (width < 20) continue;
      pen.globalAlpha = isSought ? 1 : 0.3;
      const label = isSummary(seen) ? counted(blocks.count[index], "event") : short;
      this.text(this.colours.text, label, left + 3, top + ROW_HEIGHT / 2, width - 6);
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
    const { start, end, count, sum, least, most } = this.scene.trace.lane(track, track.rows[0]).blocks;
    const low = least.reduce((low, own) => Math.min(low, own), 0);
    const high = most.reduce((high, own) => Math.max(high, own), 0);
    /** @param {number} value */
    const yOf = (value) => top + height - ((value - low) / (high - low || 1)) * height;
    const [means, peaks] = [new Path2D(), new Path2D()];
    for (let index = Math.max(0, firstFrom(start, viewport.start) - 1); start[index] <= viewport.end; index++) {
      const [left] = this.edges(start[index], start[index]);
      let peak = most[index];
      for (const past = viewport.timeAt(left + 1); start[index + 1] < past; ) peak = Math.max(peak, most[++index]);
      const [, right] = this.edges(start[index], start[index + 1] ?? 2 * end[index] - (end[index - 1] ?? 0));
      means.rect(left, yOf(0), right - left, yOf(sum[index] / count[index]) - yOf(0));
      peaks.rect(left, yOf(0), 1, yOf(peak) - yOf(0));
      peaks.rect(left, yOf(0), right - left, yOf(most[index]) - yOf(0));
    }
    [pen.fillStyle, pen.globalAlpha] = [this.colours.quiet, 0.16];
    pen.fill(peaks);
    pen.fill(means);
    pen.globalAlpha = 1;
    this.text(this.colours.text, `max ${sampleValue(high, track.unit)}`, 4, top + 7, Infinity);
  }

  /** @type {(spot: Spot, counterparts: Spot[]) => void} */
  arrows(spot, counterparts) {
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
      const [call, work] = spot.track.device === null ? [here, there] : [there, here];
      const [from, to] = [call.top + SLICE_HEIGHT, work.top - 6];
      const bend = (from + to) / 2;
      pen.stroke(new Path2D(`M${call.x} ${from}C${call.x} ${bend} ${work.x} ${bend} ${work.x} ${to}`));
      pen.fill(new Path2D(`M${work.x} ${work.top}l-4 -7h8z`));
    }
  }
}
