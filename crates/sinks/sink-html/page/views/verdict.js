// The first screen: how the run ended, the time of a step, and what would make it faster.

import { html, pairs, prose } from "../dom.js";
import { bytes, counted, duration, energy, formatNumber, percent, quantity, wholePercent } from "../format.js";
import { findingsPanel, reports } from "./findings.js";
import { splitPanel } from "./split.js";
import { stepsPanel } from "./steps.js";

const MOST_KINDS = 3;

/** @type {(label: string, figure: string, details: (string | false | null)[]) => HTMLElement} */
const tile = (label, figure, details) =>
  html("div", { class: "tile" }, [
    html("span", { class: "quiet" }, [label]),
    html("strong", {}, [figure]),
    html("span", { class: "quiet" }, [details.filter(Boolean).join(", ")]),
  ]);

/** @param {StepTime} own */
function stepTile({ kind, count, processes, startup, slow, median_ns, p95_ns }) {
  return tile(
    kind === "step" ? "Median step" : `Median step: ${kind}`,
    median_ns === null ? "not timed" : duration(median_ns),
    [
      p95_ns !== null && `95th percentile ${duration(p95_ns)}`,
      counted(count, "step") + (processes > 1 ? ` in each of ${processes} processes` : ""),
      startup > 0 && `${formatNumber(startup)} start-up`,
      slow > 0 && `${formatNumber(slow)} slow`,
    ],
  );
}

/** @param {Explanation} explanation */
function tiles({ steps, devices: [device, other], memory, flop_utilization: flops, energy: spent, whole_run: all }) {
  const [busy, [peak]] = [steps[0]?.gpu_busy ?? null, memory];
  const made = steps.slice(0, MOST_KINDS).map(stepTile);
  if (busy !== null) made.push(tile("GPU busy", wholePercent(busy), ["of a typical step"]));
  else if (device) {
    const details = [`of ${duration(device.span_ns)}${other ? ` on ${device.name}` : ""}`];
    made.push(tile("GPU busy", percent(device.busy_ns / (device.span_ns || 1)), details));
  }
  if (peak?.bytes) {
    const size = peak.size_bytes !== null && `of ${bytes(peak.size_bytes)}`;
    const reserved = peak.reserved_bytes !== null && `${bytes(peak.reserved_bytes)} reserved by PyTorch`;
    made.push(tile(memory.length > 1 ? "Highest peak memory" : "Peak memory", bytes(peak.bytes), [size, reserved]));
  }
  if (flops) {
    const [least, rate] = [flops.is_complete ? "" : "≥ ", quantity(flops.flop_per_second, "FLOP/s")];
    if (flops.share === null) made.push(tile("Model arithmetic", least + rate, []));
    else made.push(tile("Model FLOP utilization", least + percent(flops.share), [`at ${rate}`]));
  }
  if (spent) {
    const each = spent.joules_per_step !== null && `${energy(spent.joules_per_step)} for a typical step`;
    made.push(tile("Energy", energy(spent.joules), [`at ${formatNumber(Math.round(spent.watts))} W`, each]));
  }
  if (all) {
    const details = [`in ${duration(all.ns)}`, `longest ${duration(all.longest_ns)}`];
    made.push(tile("The whole run", counted(all.steps, "step"), details));
  }
  return made.length > 0 && html("div", { id: "tiles" }, made);
}

/** @param {Heading} heading */
export function factsList({ facts, isPartial }) {
  return html("dl", { id: "facts" }, pairs(isPartial ? [...facts, ["Shown", "only what passed the filters"]] : facts));
}

/** @param {import("../trace.js").Trace} trace */
export function verdictView(trace) {
  const { description } = trace;
  const { explanation } = description;
  return [
    factsList(description),
    ...reports(description),
    tiles(explanation),
    stepsPanel(description.steps),
    html("div", { class: "side-by-side" }, [findingsPanel(trace), splitPanel(explanation.devices)]),
  ];
}

/**
 * @param {Heading} heading
 * @returns {import("../navigation.js").View}
 */
export function healthView({ warnings }) {
  const lines = warnings.length > 0 ? warnings.map((warning) => prose(warning, "notice")) : [prose("All in order.")];
  const build = () => [html("div", { class: "panel" }, [html("h2", {}, ["Health of the trace"]), ...lines])];
  return { id: "health", label: "Health", badge: warnings.length, build };
}
