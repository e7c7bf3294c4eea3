// Each measured kernel's arithmetic rate over its intensity, under the roofs of its device.

import { fill, html, svg } from "../dom.js";
import { duration, formatNumber, quantity, wholePercent } from "../format.js";
import { withTooltip } from "../tooltip.js";
import { caption, followWidth, rule } from "../widgets/chart.js";
import { Table } from "../widgets/table.js";

const CHART = { height: 400, left: 84, top: 12, bottom: 356 };
const MOST_LABELS = 6;
const LONGEST_LABEL = 26;
/** About that of a letter in a label, in pixels. */
const LETTER = { width: 6.4, height: 13 };

/** @typedef {{name: string, x: number, y: number, radius: number}} Dot */

/**
 * A logarithmic axis of whole powers of ten, with a little room around `values`.
 * @param {number[]} values
 * @param {number} from
 * @param {number} to
 */
function logAxis(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values) / 1.5));
  const high = Math.ceil(Math.log10(Math.max(...values) * 1.5));
  const powers = Array.from({ length: high - low + 1 }, (_, at) => 10 ** (low + at));
  return {
    least: 10 ** low,
    most: 10 ** high,
    ticks: powers.filter((_, at) => at % Math.ceil((40 * powers.length) / Math.abs(to - from)) === 0),
    /** @param {number} value */
    place: (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from),
  };
}

/**
 * The distinct roofs, the highest first. Each kernel's own mix of precisions gives it its own, so near ones are one.
 * @param {(number | null)[]} all
 */
function distinctRoofs(all) {
  const sorted = all.flatMap((roof) => (roof ? [roof] : [])).sort((one, other) => other - one);
  return sorted.reduce(
    (kept, roof) => (kept.some((higher) => higher < 1.5 * roof) ? kept : kept.concat(roof)),
    /** @type {number[]} */ ([]),
  );
}

/**
 * Each goes to the nearest place that is free, with a line to its dot.
 * @param {Dot[]} dots The largest first.
 * @param {number} right
 */
function dotLabels(dots, right) {
  const taken = dots.map(({ x, y, radius }) => ({ x: x - radius, y, width: 2 * radius }));
  return dots.slice(0, MOST_LABELS).flatMap(({ name, x, y, radius }) => {
    const own = name.replace(/^(\w+::)+/, "");
    const text = own.length > LONGEST_LABEL ? `${own.slice(0, LONGEST_LABEL - 1)}…` : own;
    const width = text.length * LETTER.width;
    const places = [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6].flatMap((row) =>
      [x + radius + 5, x - radius - 5 - width, CHART.left, right - width].map((from) => ({
        x: from,
        y: y + row * (LETTER.height + 2),
        width,
      })),
    );
    const away = (/** @type {typeof places[0]} */ own) =>
      Math.hypot(Math.max(own.x - x, x - own.x - width, 0), own.y - y);
    const place = places
      .filter((own) => own.x >= CHART.left && own.x + width <= right && own.y > CHART.top && own.y < CHART.bottom - 6)
      .sort((one, other) => away(one) - away(other))
      .find((own) =>
        taken.every(
          (other) =>
            Math.abs(own.y - other.y) >= LETTER.height || own.x >= other.x + other.width || other.x >= own.x + width,
        ),
      );
    if (!place) return [];
    taken.push(place);
    const end = Math.max(place.x, Math.min(place.x + width, x));
    return [rule("leader", x, y, end, place.y), caption(text, place.x, place.y + 4, "start", "kernel-label")];
  });
}

/**
 * @param {Roofline[]} kernels Each has a rate and an intensity.
 * @param {(name: string) => string} shortName
 * @param {number} width
 */
function rooflineChart(kernels, shortName, width) {
  const [{ height, left, top, bottom }, right] = [CHART, width - 16];
  const peaks = distinctRoofs(kernels.map((own) => own.roof_flop_per_second));
  const [bandwidth] = distinctRoofs(kernels.map((own) => own.roof_bytes_per_second));
  const ridges = bandwidth ? peaks.map((peak) => peak / bandwidth) : [];
  const x = logAxis([...kernels.map((own) => Number(own.flop_per_byte)), ...ridges], left, right);
  const y = logAxis([...kernels.map((own) => Number(own.flop_per_second)), ...peaks], bottom, top);

  const parts = [caption("FLOP per byte of DRAM traffic", (left + right) / 2, height - 6, "middle")];
  for (const tick of x.ticks) {
    parts.push(rule("gridline", x.place(tick), top, x.place(tick), bottom));
    parts.push(caption(formatNumber(tick), x.place(tick), bottom + 16, "middle"));
  }
  for (const tick of y.ticks) {
    parts.push(rule("gridline", left, y.place(tick), right, y.place(tick)));
    parts.push(caption(quantity(tick, "FLOP/s").replace(/\.0+/, ""), left - 6, y.place(tick) + 4, "end"));
  }
  peaks.forEach((peak, at) => {
    parts.push(rule("roof", x.place(ridges[at] ?? x.least), y.place(peak), right, y.place(peak)));
    parts.push(caption(quantity(peak, "FLOP/s"), right - 4, y.place(peak) - 6, "end"));
  });
  if (bandwidth) {
    const ends = [Math.max(x.least, y.least / bandwidth), ridges[0] ?? Math.min(x.most, y.most / bandwidth)];
    const [[x1, y1], [x2, y2]] = ends.map((end) => [x.place(end), y.place(end * bandwidth)]);
    const name = caption(quantity(bandwidth, "B/s"), 0, -7, "middle");
    const turn = `translate(${(x1 + x2) / 2} ${(y1 + y2) / 2}) rotate(${(Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI})`;
    parts.push(rule("roof", x1, y1, x2, y2), svg("g", { transform: turn }, [name]));
  }
  const longest = Math.max(1, ...kernels.map((own) => own.total_ns));
  const dots = kernels
    .toSorted((one, other) => other.total_ns - one.total_ns)
    .map((own) => ({
      own,
      name: shortName(own.kernel),
      x: x.place(Number(own.flop_per_byte)),
      y: y.place(Number(own.flop_per_second)),
      radius: 4 + 7 * Math.sqrt(own.total_ns / longest),
    }));
  parts.push(...dotLabels(dots, right));
  for (const { own, name, x: cx, y: cy, radius: r } of dots) {
    const facts = FIGURES.map(({ label, cell }) => /** @type {[string, string]} */ ([label, cell(own)[0]]));
    parts.push(withTooltip(svg("circle", { class: own.bound, cx, cy, r }), name, facts));
  }
  return svg("svg", { width, height, role: "img", "aria-label": "Roofline chart" }, parts);
}

/** @type {Column<Roofline>[]} */
const FIGURES = [
  { label: "Bound by", cell: (own) => [own.bound, null] },
  { label: "Of the roof", cell: (own) => [wholePercent(own.share), own.share] },
  { label: "FLOP/B", cell: ({ flop_per_byte: own }) => [own === null ? "" : formatNumber(own), own] },
  { label: "Rate", cell: ({ flop_per_second: own }) => [own === null ? "" : quantity(own, "FLOP/s"), own] },
  { label: "Time", cell: (own) => [duration(own.total_ns), own.total_ns] },
];

/** @param {import("../trace.js").Trace} trace */
export function rooflineView({ description, shortNames }) {
  const { rooflines } = description.explanation;
  const shortName = (/** @type {string} */ name) => shortNames.get(name) ?? name;
  return [...new Set(rooflines.map((own) => own.device))].map((device, at) => {
    const kernels = rooflines.filter((own) => own.device === device);
    const placed = kernels.filter((own) => own.flop_per_byte && own.flop_per_second);
    const plot = html("div", { class: "chart" });
    if (placed.length > 0) followWidth(plot, () => fill(plot, [rooflineChart(placed, shortName, plot.clientWidth)]));
    const hint =
      placed.length > 0
        ? "A larger dot is a kernel that takes more time. One without counts of both FLOPs and bytes has no dot."
        : "A chart needs the counters of --counters roofline.";
    /** @type {Table<Roofline>} */
    const table = new Table(`roofline${at}`, `the kernels of ${device}`);
    /** @type {Column<Roofline>} */
    const name = {
      label: "Kernel",
      holdsNames: true,
      cell: (own) => [shortName(own.kernel), own.kernel],
      swatch: (own) => own.bound,
    };
    table.show([name, ...FIGURES], kernels);
    const chart = html("figure", {}, [plot, html("figcaption", { class: "quiet" }, [hint])]);
    return html("div", { class: "panel" }, [
      html("div", { class: "toolbar" }, [html("h2", {}, [`Roofline of ${device}`]), table.controls]),
      html("div", { class: "side-by-side" }, [chart, table.element]),
    ]);
  });
}
