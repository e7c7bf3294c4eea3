// Builds the page from the trace that it holds.

import { byId, fill, html, prose } from "./dom.js";
import { showFindings, showTimeSplit } from "./findings.js";
import { showListings } from "./listings.js";
import { showOverview } from "./overview.js";
import { findInTimeline } from "./places.js";
import { showRooflines } from "./roofline.js";
import { Tables } from "./tables.js";
import { followTheme } from "./theme.js";
import { Timeline } from "./timeline/timeline.js";
import { loadTrace } from "./trace.js";

/** @type {(id: string, heading: string, why: string) => undefined} */
const showEmpty = (id, heading, why) => void fill(byId(id), [html("h2", {}, [heading]), prose(why)]);

/** @param {import("./trace.js").Trace} trace */
function showTrace(trace) {
  const { description } = trace;
  const { explanation } = description;
  showOverview(description);
  document.querySelector("main")?.removeAttribute("hidden");
  if (trace.tracks.length > 0) new Timeline(trace);
  else showEmpty("timeline", "Timeline", "There are no events to draw.");
  /** @param {string} name */
  const finderOf = (name) => (trace.hasName(name) ? () => findInTimeline(name) : undefined);
  /** @param {string} name */
  const shortName = (name) => trace.shortNames.get(name) ?? name;
  showFindings(explanation, shortName);
  showTimeSplit(explanation.devices);
  showListings(description.listings);
  showRooflines(explanation.rooflines, shortName);
  if (description.tables.length > 0) new Tables(description, finderOf);
  else showEmpty("tables", "Tables", "There are no kernels, copies, calls or ranges to add up.");
}

followTheme();
try {
  showTrace(await loadTrace());
  byId("status").hidden = true;
  performance.mark("usable");
} catch (error) {
  const remedy = "If the file was damaged, make it again. It needs a browser from 2024 or later.";
  byId("status").textContent = `The trace in this page cannot be shown: ${error}. ${remedy}`;
  throw error;
}
