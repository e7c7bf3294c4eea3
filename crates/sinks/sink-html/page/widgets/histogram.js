// How the durations of one kernel are spread: small in its row, and large beside the table.

import { html, svg } from "../dom.js";
import { counted, duration } from "../format.js";
import { withTooltip } from "../tooltip.js";

/**
 * From 0 to 1. A lone outlier is still high enough to see.
 * @param {Histogram} histogram
 */
function barHeights({ counts }) {
  const most = Math.max(...counts);
  return counts.map((count) => (count ? Math.max(0.05, count / most) : 0));
}

/** @param {Histogram} histogram */
export function sparkline(histogram) {
  const heights = barHeights(histogram);
  const bars = heights.map((height, at) => `M${at} 1v${-height}h0.85V1z`).join("");
  const viewBox = `0 0 ${Math.max(heights.length, 10)} 1`;
  return svg("svg", { class: "sparkline", viewBox, preserveAspectRatio: "none", "aria-hidden": "true" }, [
    svg("path", { d: bars }),
  ]);
}

/** @param {Histogram} histogram */
export function histogramChart(histogram) {
  const { edges, counts, isLogarithmic } = histogram;
  const bars = barHeights(histogram).map((height, at) => {
    const bin = html("div", {}, [html("div", { style: `height: ${100 * height}%` })]);
    const facts = /** @type {[string, string][]} */ ([
      ["from", duration(edges[at])],
      ["to", duration(edges[at + 1])],
    ]);
    return withTooltip(bin, counted(counts[at], "launch", "launches"), facts);
  });
  const [least, most] = [edges[0], edges[edges.length - 1]];
  const middle = isLogarithmic ? Math.sqrt(Math.max(1, least) * most) : (least + most) / 2;
  const ticks = (least < most ? [least, middle, most] : [least]).map((time) => html("span", {}, [duration(time)]));
  const caption = `Launches by duration${isLogarithmic ? ", on a logarithmic scale" : ""}.`;
  return html("figure", { class: "histogram" }, [
    html("div", { class: "bars" }, bars),
    html("div", { class: "ticks quiet" }, ticks),
    html("figcaption", { class: "quiet" }, [`${caption} The tallest bar has ${Math.max(...counts)}.`]),
  ]);
}
