// The timeline's elements, and its buttons and keys.

import { button, byId, fill, html, pairs, prose } from "../dom.js";
import { duration } from "../format.js";
import { across, along, nextGap } from "./cursor.js";
import { ZOOM_STEP } from "./gestures.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */

const PAN_STEP = 0.15;

/** @type {[string, string][]} */
const HELP = [
  ["Click", "Shows an event, or what the host did in a gap"],
  ["Drag", "Selects an interval"],
  ["Wheel, W, S", "Zooms"],
  ["Shift and drag, A, D", "Pans"],
  ["Double click, F", "Zooms to what is selected"],
  ["0", "Shows the whole trace"],
  ["Arrows", "Go from event to event"],
  ["Shift and ← →", "Make an interval of it, shorter or longer"],
  ["I", "Selects the interval in view"],
  ["G", "Goes through the gaps in view, longest first"],
  ["L", "Goes from a kernel to its launch, and back"],
  ["/, N, Shift and N", "Search, next match, match before"],
];

export const help = () => html("dl", { class: "help across" }, pairs(HELP));

export function makeElements() {
  const search = {
    type: "search",
    id: "timeline-search",
    placeholder: "Find by name",
    "aria-label": "Find in the timeline",
  };
  const plot = {
    id: "plot",
    tabindex: 0,
    role: "application",
    "aria-label": "Timeline",
    "aria-describedby": "details",
  };
  return {
    window: html("span", { id: "window", class: "quiet" }),
    input: html("input", search),
    matches: html("span", { id: "matches", role: "status" }),
    gpuOnly: html("input", { type: "checkbox", id: "gpu-only" }),
    scroller: html("div", { id: "scroller" }),
    labels: html("div", { id: "labels" }),
    plot: html("canvas", plot),
    notice: html("p", { id: "summarised", class: "notice", hidden: "" }),
    details: html("div", { id: "details" }),
    announcement: html("p", { class: "unseen", role: "status" }),
  };
}

/** @param {Timeline} timeline */
function landmarkButtons(timeline) {
  const { landmarks } = timeline.trace.description;
  /** @param {Landmark} step */
  const link = ({ number, count, start, end, process }) => {
    const which = count > 1 ? `${number}-${number + count - 1}` : number;
    return button(
      `${which} (${duration((end - start) / count)})`,
      () => timeline.showInterval({ start, end, process, device: null }),
      {
        class: "link",
        "aria-label": `Step ${which} (${duration((end - start) / count)})`,
      },
    );
  };
  /** @type {(label: string, steps: Landmark[]) => HTMLElement | false} */
  const group = (label, steps) =>
    steps.length > 0 &&
    html("span", { class: "landmarks" }, [html("span", { class: "quiet" }, [label]), ...steps.map(link)]);
  return [
    group(
      "Typical step",
      landmarks.filter((own) => own.isTypical),
    ),
    group(
      "Slowest",
      landmarks.filter((own) => !own.isTypical),
    ),
  ];
}

/**
 * Fills the timeline's section, and makes its controls work.
 * @param {Timeline} timeline
 */
export function mount(timeline) {
  const { elements, viewport, trace } = timeline;
  const { input, gpuOnly, plot } = elements;
  /** @type {Map<string, () => void>} */
  const keys = new Map();
  /** @type {(id: string, text: string, label: string, ownKeys: string[], act: () => void) => HTMLElement} */
  const control = (id, text, label, ownKeys, act) => {
    for (const key of ownKeys) keys.set(key, act);
    return button(text, act, {
      id,
      title: `${label} (${ownKeys[0].toUpperCase().replace("SHIFT", "Shift")})`,
      "aria-label": label,
    });
  };
  fill(elements.scroller, [plot, elements.labels]);
  fill(byId("timeline"), [
    html("div", { class: "toolbar" }, [
      html("h2", {}, ["Timeline"]),
      ...landmarkButtons(timeline),
      html("span", { class: "finder" }, [
        elements.matches,
        input,
        control("match-before", "↑", "Match before", ["shift n"], () => timeline.showMatch(-1)),
        control("match-next", "↓", "Next match", ["n"], () => timeline.showMatch(1)),
      ]),
    ]),
    html("div", { class: "toolbar" }, [
      html("span", { class: "buttons" }, [
        control("pan-left", "←", "Earlier", ["a"], () => viewport.pan(-PAN_STEP * viewport.width)),
        control("pan-right", "→", "Later", ["d"], () => viewport.pan(PAN_STEP * viewport.width)),
        control("zoom-out", "−", "Zoom out", ["s", "-"], () => timeline.zoom(1 / ZOOM_STEP)),
        control("zoom-in", "+", "Zoom in", ["w", "+", "="], () => timeline.zoom(ZOOM_STEP)),
        control("zoom-all", "All", "All", ["0"], () => viewport.showAll()),
      ]),
      html("label", {}, [gpuOnly, "GPU work only"]),
      elements.window,
    ]),
    elements.scroller,
    elements.notice,
    elements.details,
    elements.announcement,
    ...trace.description.timelineNotes.map((note) => prose(note, "notice")),
  ]);
  input.addEventListener("input", () => timeline.seek(input.value));
  input.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key === "Enter") timeline.showMatch(shiftKey ? -1 : 1);
    if (key === "Escape") timeline.clear();
  });
  gpuOnly.addEventListener("change", () => {
    timeline.layout.isGpuOnly = gpuOnly.checked;
    timeline.layout.arrange();
  });
  followKeys(timeline, keys);
}

/**
 * @param {Timeline} timeline
 * @param {Map<string, () => void>} ofButtons
 */
function followKeys(timeline, ofButtons) {
  const { elements, viewport } = timeline;
  /** @param {Interval | undefined} interval */
  const select = (interval) => interval && timeline.choose({ interval });
  const anywhere = new Map([
    ...ofButtons,
    ["f", () => timeline.frameChoice()],
    ["g", () => select(nextGap(timeline))],
    [
      "i",
      () => select({ start: Math.round(viewport.start), end: Math.round(viewport.end), process: null, device: null }),
    ],
    ["l", () => timeline.choice?.spot && timeline.step(timeline.choice.counterparts[0])],
    ["/", () => elements.input.focus()],
    ["escape", () => timeline.clear()],
  ]);
  const onThePlot = new Map([
    ["arrowleft", () => timeline.step(along(timeline, -1))],
    ["arrowright", () => timeline.step(along(timeline, 1))],
    ["arrowup", () => timeline.step(across(timeline, -1))],
    ["arrowdown", () => timeline.step(across(timeline, 1))],
    ["shift arrowleft", () => timeline.extend(-1)],
    ["shift arrowright", () => timeline.extend(1)],
  ]);
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    /** @param {Map<string, () => void>} acts Some layouts need Shift for a sign. */
    const actIn = (acts) => (event.shiftKey && acts.get(`shift ${key}`)) || acts.get(key);
    const act = (event.target === elements.plot && actIn(onThePlot)) || actIn(anywhere);
    const isTyping = event.target instanceof HTMLInputElement && event.target.type !== "checkbox";
    if (!act || isTyping || !timeline.isShown || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  });
}
