// Memory over time, and the lines that held it at a chosen moment.

import { addressed, navigate, remember } from "../address.js";
import { button, html, prose, svg } from "../dom.js";
import { bytes, moment, percent, placeOf } from "../format.js";
import { openTimeline } from "../places.js";
import { Chart, caption, clamp, legend, rule, ticks, valueAxis } from "../widgets/chart.js";
import { chosen, followKeys, menu } from "../widgets/choice.js";
import { Table } from "../widgets/table.js";
import { lineOpener } from "./lines.js";

const PLOT = { left: 56, top: 16, bottom: 250, height: 272 };
/** So many lines have a colour of their own. */
const COLOURS = 7;
const MOST_ZOOM = 24;

/** @typedef {{place: MemoryHistory["lines"][number] | null, held: number, style: string}} Holder */

/** One device's memory, with what each line held at each moment. */
class History {
  /** @param {MemoryHistory} described */
  constructor(described) {
    const { moments, lines, failure } = described;
    this.described = described;
    this.times = moments.map(([time]) => time);
    this.levels = lines.map(({ changes }) => {
      const levels = new Float64Array(moments.length);
      for (let at = 0; at < changes.length; at += 2) levels.fill(changes[at + 1], changes[at], changes[at + 2]);
      return levels;
    });
    /** The coloured lines from the bottom up. What changes least lies lowest, where nothing shifts it. */
    this.order = [...lines.slice(0, COLOURS).keys()].sort(
      (one, other) => lines[one].changes.length - lines[other].changes.length,
    );
    this.peak = moments.reduce((best, [, inUse], at) => (inUse > moments[best][1] ? at : best), 0);
    this.failure = failure === null ? null : this.before(failure);
    this.last = moments.length - 1;
  }

  /** @param {number} time */
  before(time) {
    return Math.max(
      0,
      this.times.findLastIndex((own) => own <= time),
    );
  }

  /**
   * @param {number} at
   * @returns {Holder[]}
   */
  holders(at) {
    const { lines, moments } = this.described;
    const all = lines.map((place, line) => ({
      place,
      held: this.levels[line][at],
      style: line < COLOURS ? `band${line}` : "rest",
    }));
    const rest = { place: null, held: all.reduce((left, own) => left - own.held, moments[at][1]), style: "rest" };
    return [...all, rest].filter((own) => own.held > 0).sort((one, other) => other.held - one.held);
  }
}

/** @implements {Drawing<number>} */
class MemoryDrawing {
  /**
   * @param {History} history
   * @param {(at: number) => void} chose
   */
  constructor(history, chose) {
    this.history = history;
    this.chose = chose;
    this.window = { start: 0, length: 1 };
    this.width = 0;
  }

  /**
   * @param {number} at The moment that has to be in view.
   * @param {number} zoom Each halves what is.
   * @param {boolean} mayStay
   */
  frame(at, zoom, mayStay) {
    const { times, last } = this.history;
    // What is held at the end needs some room to be seen.
    const whole = 1.02 * Math.max(1000, times[last] - times[0]);
    const { start, length } = this.window;
    if (mayStay && length === whole / 2 ** zoom && start <= times[at] && times[at] <= start + length) return false;
    const wanted = whole / 2 ** zoom;
    this.window = { start: clamp(times[at] - wanted / 2, times[0], times[0] + whole - wanted), length: wanted };
    return true;
  }

  /** @param {number} time */
  x(time) {
    return PLOT.left + clamp((time - this.window.start) / this.window.length, 0, 1) * (this.width - PLOT.left);
  }

  /** @param {number} width */
  draw(width) {
    this.width = width;
    const [{ left, top, bottom, height }, { start, length }] = [PLOT, this.window];
    const { times, levels, order, described, failure } = this.history;
    const { moments, size } = described;
    const [first, last] = [start, start + length].map((time) => this.history.before(time));
    const shown = Array.from({ length: last - first + 1 }, (_, at) => first + at);
    const highest = Math.max(1, ...moments.map(([, inUse, reserved]) => Math.max(inUse, reserved)));
    const most = size !== null && size < 1.5 * highest ? Math.max(size, highest) : 1.03 * highest;
    const y = (/** @type {number} */ value) => bottom - (value / most) * (bottom - top);
    const stairs = (/** @type {(at: number) => number} */ of) =>
      `M${left} ${bottom}${shown.map((at) => `H${this.x(times[at]).toFixed(1)}V${y(of(at)).toFixed(1)}`).join("")}H${width}`;
    // Each band is drawn from the bottom, over those that lie above it.
    const bands = order.map((band, above) => {
      const d = stairs((at) => order.slice(0, above + 1).reduce((sum, own) => sum + levels[own][at], 0));
      return svg("path", { class: `band${band}`, d: `${d}V${bottom}` });
    });
    const marks = ticks(start, start + length, width / 90);
    const spell = (/** @type {number} */ time) => moment(time, marks[1] - marks[0] || length / 10, start + length);
    const failedAt = failure !== null && first <= failure && failure <= last && this.x(Number(described.failure));
    const parts = [
      ...valueAxis(most, y, bytes, left, width),
      svg("path", { class: "rest", d: `${stairs((at) => moments[at][1])}V${bottom}` }),
      ...bands.reverse(),
      moments.some((own) => own[2] > 0) && svg("path", { class: "reserved", d: stairs((at) => moments[at][2]) }),
      size !== null && size <= most && rule("limit", left, y(size), width, y(size)),
      size !== null && size <= most && caption(`The GPU has ${bytes(size)}`, left + 4, y(size) - 4, "start"),
      failedAt !== false && rule("limit", failedAt, top, failedAt, bottom),
      failedAt !== false && caption("Out of memory", clamp(failedAt, left + 200, width - 2), top - 4, "end"),
      ...marks.map((time) => caption(spell(time), Math.min(width - 30, this.x(time)), bottom + 16)),
    ];
    return { height, parts };
  }

  /**
   * Of the moments that share a pixel or two, the highest.
   * @param {number} x
   */
  spotAt(x) {
    if (x < PLOT.left) return undefined;
    const { start, length } = this.window;
    const [first, last] = [x - 2, x + 2].map((own) =>
      this.history.before(start + ((own - PLOT.left) / (this.width - PLOT.left)) * length),
    );
    const near = this.history.described.moments.slice(first, last + 1).map(([, inUse]) => inUse);
    return first + near.indexOf(Math.max(...near));
  }

  /** @type {Drawing<number>["beside"]} */
  beside(at, across) {
    return clamp((at ?? this.history.peak) + across, 0, this.history.last);
  }

  /** @type {Drawing<number>["describe"]} */
  describe(at) {
    const [time, inUse, reserved] = this.history.described.moments[at];
    /** @type {[string, string][]} */
    const facts = [["in use", bytes(inUse)]];
    if (reserved > 0) facts.push(["reserved by PyTorch", bytes(reserved)]);
    return [`At ${moment(time, 1000)}${at === this.history.peak ? ", the peak" : ""}`, facts];
  }

  /** @param {number} at */
  outline(at) {
    return `M${this.x(this.history.times[at])} ${PLOT.top - 6}V${PLOT.bottom}`;
  }

  /** @param {number} at */
  open(at) {
    const { times, described } = this.history;
    openTimeline({ start: times[at], end: times[at], process: described.process, device: described.device });
  }
}

/** @param {Description} description */
export function memoryView(description) {
  const { devices, note } = description.memory;
  const options = devices.map((own, at) => ({ id: String(at), label: own.title, own }));
  const drawing = new MemoryDrawing(new History(devices[0]), (at) => {
    remember({ moment: at });
    update();
  });
  const chart = new Chart("Memory in use over time, by line", drawing);
  /** @type {Table<Holder>} */
  const table = new Table("live", "what is live", { open: ({ place }) => place && lineOpener(description, place)?.() });
  const zoom = () => clamp(Number(addressed("memory-zoom")) || 0, 0, MOST_ZOOM);
  const toFailure = button("Failure", () => navigate({ moment: drawing.history.failure }));
  const update = followKeys(["holder", "moment", "memory-zoom"], () => {
    const { own } = chosen("holder", options);
    const isSame = drawing.history.described === own;
    if (!isSame) drawing.history = new History(own);
    const { history } = drawing;
    const named = Number.parseInt(addressed("moment") ?? "", 10);
    const at = named in history.times ? named : (history.failure ?? history.peak);
    toFailure.hidden = history.failure === null;
    chart.spot = at;
    if (drawing.frame(at, zoom(), isSame)) chart.draw();
    chart.mark(at);
    const [inUse, rest] = [own.moments[at][1], own.hasAllLines ? "(no line)" : "(other lines)"];
    table.show(
      [
        {
          label: "Line",
          holdsNames: true,
          cell: ({ place }) => (place ? [placeOf(place), `${place.file}:${place.line}`] : [rest, null]),
          swatch: ({ style }) => style,
          style: () => "brief",
        },
        { label: "Live", cell: ({ held }) => [bytes(held), held] },
        { label: "Share", cell: ({ held }) => [percent(held / inUse), held], share: ({ held }) => held / inUse },
        { label: "Function", holdsNames: true, cell: ({ place }) => [place?.function ?? "", null] },
        { label: "Via", holdsNames: true, cell: ({ place }) => [place?.via ?? "", null] },
      ],
      history.holders(at),
    );
  });
  const zoomBy = (/** @type {number} */ more) => () =>
    navigate({ "memory-zoom": clamp(zoom() + more, 0, MOST_ZOOM) || null });
  const buttons = html("span", { class: "buttons" }, [
    button("Peak", () => navigate({ moment: drawing.history.peak })),
    toFailure,
    button("End", () => navigate({ moment: drawing.history.last })),
    button("−", zoomBy(-2), { "aria-label": "Zoom out of memory" }),
    button("+", zoomBy(2), { "aria-label": "Zoom into memory" }),
  ]);
  const hasReserved = devices.some(({ moments }) => moments.some((own) => own[2] > 0));
  const hint =
    "Click to choose a moment. A long run keeps the highest of neighbouring moments, and `--steps` gives the detail of a few steps.";
  chart.readout.classList.remove("quiet");
  return [
    html("div", { class: "panel" }, [
      html("div", { class: "toolbar" }, [
        html("h2", {}, ["Memory in use"]),
        devices.length > 1
          ? menu("holder", "Device", options, { moment: null, "memory-zoom": null })
          : devices[0].title,
        buttons,
        hasReserved && legend([["reserved", "reserved by PyTorch"]]),
      ]),
      chart.plot,
      ...[hint, note].map((own) => own !== null && prose(own, "quiet")),
    ]),
    html("div", { class: "panel" }, [
      html("div", { class: "toolbar" }, [
        html("h2", {}, ["What is live"]),
        chart.readout,
        button("Show in the timeline", () => drawing.open(chart.spot ?? 0)),
        table.controls,
      ]),
      table.element,
    ]),
  ];
}
