// Builds the page from what it holds: a trace, or the comparison of two.

import { byId, html, prose } from "./dom.js";
import { showViews } from "./navigation.js";
import { followTheme } from "./theme.js";
import { Timeline } from "./timeline/timeline.js";
import { Trace, unpackPage } from "./trace.js";
import { comparisonView } from "./views/comparison.js";
import { flameView } from "./views/flame.js";
import { linesView } from "./views/lines.js";
import { memoryView } from "./views/memory.js";
import { ranksView } from "./views/ranks.js";
import { rooflineView } from "./views/roofline.js";
import { stallsView } from "./views/stalls.js";
import { tablesView } from "./views/tables.js";
import { healthView, verdictView } from "./views/verdict.js";

/** @param {Trace} trace */
function showTrace(trace) {
  const { description } = trace;
  const { flame, lines, memory, steps, listings, tables, explanation } = description;
  const views = [
    { id: "overview", label: "Overview", build: () => verdictView(trace) },
    { id: "timeline", label: "Timeline" },
    flame !== null && { id: "flame", label: "Flame graph", build: () => flameView(trace, flame) },
    lines.lines.length > 0 && { id: "lines", label: "Lines", build: () => linesView(description) },
    memory.devices.length > 0 && { id: "memory", label: "Memory", build: () => memoryView(description) },
    steps.loops.length > 1 && { id: "ranks", label: "Ranks", build: () => ranksView(description) },
    listings.kernels.length > 0 && { id: "stalls", label: "Stalls", build: () => stallsView(listings) },
    explanation.rooflines.length > 0 && { id: "roofline", label: "Roofline", build: () => rooflineView(trace) },
    tables.length > 0 && { id: "tables", label: "Tables", build: () => tablesView(trace) },
    healthView(description),
  ];
  showViews(views.filter((view) => view !== false));
  byId("timeline").className = "panel";
  if (trace.tracks.length > 0) new Timeline(trace);
  else byId("timeline").append(html("h2", {}, ["Timeline"]), prose("There are no events to draw."));
}

/** @param {Comparison} comparison */
function showComparison(comparison) {
  showViews([{ id: "changes", label: "Changes", build: () => comparisonView(comparison) }, healthView(comparison)]);
}

followTheme();
try {
  const { description, bytes } = await unpackPage();
  document.title = `${description.title} · gpu-prof`;
  byId("title").textContent = `${description.title}${description.isPartial ? " (filtered)" : ""}`;
  if ("sections" in description) showComparison(description);
  else showTrace(new Trace(description, bytes));
  byId("status").hidden = true;
  performance.mark("usable");
} catch (error) {
  const remedy = "If the file was damaged, make it again. It needs a browser from 2024 or later.";
  byId("status").textContent = `The trace in this page cannot be shown: ${error}. ${remedy}`;
  throw error;
}
