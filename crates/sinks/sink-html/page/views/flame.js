// The flame graph: callers above what they call, each as wide as its GPU time, idle time or memory.

import { addressed, navigate } from "../address.js";
import { button, fill, html, prose } from "../dom.js";
import { bytes, duration, percent, placeOf } from "../format.js";
import { findInTimeline } from "../places.js";
import { withTooltip } from "../tooltip.js";
import { followWidth, legend } from "../widgets/chart.js";
import { chosen, followKeys, searchBox, segments } from "../widgets/choice.js";
import { lineOpener, stage, stageChoice } from "./lines.js";
import { branchAt, buildTree, lineage, matchedIn, pathOf } from "./stacks.js";

/** @typedef {import("./stacks.js").Branch} Branch */

const ROW_PIXELS = 24;
const NARROWEST_PIXELS = 1.5;
/** A narrower frame would show a letter or two. */
const NARROWEST_LABEL = 44;
/** Each with its index among a node's weights, for the whole run and after start-up. */
const WEIGHTS = [
  { id: "gpu", label: "GPU time", at: [0, 3], spell: duration },
  { id: "idle", label: "GPU idle", at: [1, 4], spell: duration },
  { id: "wait", label: "CPU wait", at: [2, 5], spell: duration },
  { id: "memory", label: "Memory at peak", at: [6, 6], spell: bytes },
];
const FRAME_CHOICES = [
  { id: "yours", label: "Your code" },
  { id: "all", label: "With libraries" },
];

class FlameGraph {
  /**
   * @param {import("../trace.js").Trace} trace
   * @param {Flame} flame
   */
  constructor(trace, flame) {
    this.trace = trace;
    this.flame = flame;
    const used = WEIGHTS.filter(({ at }) => flame.nodes.some(([, , weights]) => weights[at[0]] > 0));
    this.weights = used.length > 0 ? used : WEIGHTS;
    const times = trace.description.lines.lines.map(({ times }) => times[0][0]);
    const hasBoth = ["user", "library"].every((kind) => flame.frames.some(([own]) => own === kind));
    // Under a line such as `trainer.train()`, and with no modules, the library's frames are all that tells the work apart.
    const hasModules = flame.frames.some(([kind, name]) => kind === "label" && name.startsWith("nn.Module: "));
    const isOneLine = !hasModules && Math.max(...times) > 0.9 * times.reduce((sum, own) => sum + own, 0);
    this.frameChoices = !hasBoth ? FRAME_CHOICES.slice(1) : isOneLine ? FRAME_CHOICES.toReversed() : FRAME_CHOICES;
    this.labels = flame.frames.map(([, name, file, line]) => (file ? `${name} (${placeOf({ file, line })})` : name));
    this.root = this.build();
    this.current = this.root;
    /** @type {Map<Branch, HTMLElement>} */
    this.drawn = new Map();
    const label = "Flame graph. The arrows move, Enter zooms in, and Escape zooms out.";
    this.plot = html("div", { id: "flames", role: "tree", "aria-label": label });
    this.details = html("div", { id: "frame", class: "toolbar chosen-row" });
    this.matches = html("span", { class: "quiet count", role: "status" });
    this.plot.addEventListener("keydown", (event) => this.press(event));
    followWidth(this.plot, () => this.draw());
  }

  get weight() {
    return chosen("weight", this.weights);
  }

  build() {
    return buildTree(this.flame, this.weight.at[stage()], chosen("frames", this.frameChoices).id === "all");
  }

  update() {
    this.root = this.build();
    this.current = branchAt(this.root, addressed("frame"));
    this.draw();
  }

  /** @param {number} weight */
  spell(weight) {
    return `${this.weight.spell(weight)}, ${percent(weight / (this.root.total || 1))}`;
  }

  draw() {
    const [hadFocus, zoomed] = [this.plot.contains(document.activeElement), branchAt(this.root, addressed("frame"))];
    const sought = (addressed("flame-search") ?? "").toLowerCase();
    // So "train.py:1" does not find line 12.
    const ending = /:\d+$/.test(sought) ? ")" : "";
    const isMatch = this.labels.map((label) => sought !== "" && label.toLowerCase().includes(sought + ending));
    this.matches.textContent = sought && `Matches: ${this.spell(matchedIn(this.root, isMatch))}`;
    const width = this.plot.clientWidth;
    const scale = width / (zoomed.total || 1);
    const shown = lineage(zoomed);
    for (let at = shown.length - 1; at < shown.length; at++) {
      shown.push(...shown[at].children.filter((child) => child.total * scale >= NARROWEST_PIXELS));
    }
    this.drawn.clear();
    for (const branch of shown) {
      const isAbove = branch.depth <= zoomed.depth;
      const [left, wide] = isAbove ? [0, width] : [(branch.offset - zoomed.offset) * scale, branch.total * scale];
      const item = this.item(branch, wide >= NARROWEST_LABEL);
      item.classList.toggle("faded", sought ? !isMatch[branch.frame] : branch.depth < zoomed.depth);
      item.classList.toggle("match", isMatch[branch.frame] === true);
      item.style.cssText = `left: ${left}px; width: ${wide}px; top: ${branch.depth * ROW_PIXELS}px`;
      this.drawn.set(branch, item);
    }
    fill(this.plot, [...this.drawn.values()]).style.height = `${(shown[shown.length - 1].depth + 1) * ROW_PIXELS}px`;
    this.select(this.drawn.has(this.current) ? this.current : zoomed);
    if (hadFocus) this.drawn.get(this.current)?.focus({ preventScroll: true });
  }

  /**
   * Frames are narrow, so what tells one from its neighbours comes first.
   * @param {Branch} branch
   */
  shortLabel(branch) {
    const [own, above] = [branch, branch.parent].map((one) => this.labels[one?.frame ?? -1] ?? "All");
    if (own.startsWith(`${above}.`)) return own.slice(above.length);
    return own.replace(/^nn\.Module: /, "").replace(/^<module> \((.*)\)$/, "$1");
  }

  /**
   * @param {Branch} branch
   * @param {boolean} hasRoom
   */
  item(branch, hasRoom) {
    const [name, figure] = [this.labels[branch.frame] ?? "All", this.spell(branch.total)];
    const kind = this.flame.frames[branch.frame]?.[0] ?? "library";
    const text = `${this.shortLabel(branch)} · ${this.weight.spell(branch.total)}`;
    const words = { "aria-label": text, "aria-description": `${name}: ${figure}` };
    const roles = { role: "treeitem", "aria-level": branch.depth + 1, "aria-selected": "false" };
    const item = html("div", { class: `of-${kind}`, tabindex: -1, ...roles, ...words }, [hasRoom && text]);
    item.addEventListener("click", () => navigate({ frame: pathOf(branch) }));
    item.addEventListener("focus", () => this.select(branch));
    return withTooltip(item, name, [[this.weight.label, figure]]);
  }

  /** @param {Branch} branch */
  select(branch) {
    for (const own of [this.current, branch]) {
      Object.assign(this.drawn.get(own) ?? {}, {
        ariaSelected: String(own === branch),
        tabIndex: own === branch ? 0 : -1,
      });
    }
    this.current = branch;
    const [kind, name, file, line] = this.flame.frames[branch.frame] ?? ["label", "All", "", 0];
    const openLine = lineOpener(this.trace.description, { file, line });
    const kernel = kind === "work" && [...this.trace.shortNames].find(([, short]) => short === name)?.[0];
    fill(this.details, [
      html("strong", {}, [this.spell(branch.total)]),
      html("span", { class: "name" }, [file ? `${file}${line > 0 ? `:${line}` : ""} in ${name}` : name]),
      openLine ? button("Show the line", openLine) : null,
      kernel ? button("Show in the timeline", () => findInTimeline(kernel)) : null,
    ]);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { current } = this;
    const row = [...this.drawn.keys()].filter(({ depth }) => depth === current.depth);
    /** @type {Record<string, Branch | null | undefined>} */
    const moves = {
      ArrowUp: current.parent,
      ArrowDown: current.children.find((child) => this.drawn.has(child)),
      ArrowLeft: row[row.indexOf(current) - 1],
      ArrowRight: row[row.indexOf(current) + 1],
    };
    if (event.altKey) return;
    if (event.key in moves) this.drawn.get(moves[event.key] ?? current)?.focus();
    else if (event.key === "Enter") navigate({ frame: pathOf(current) });
    else if (event.key === "Escape") navigate({ frame: null });
    else return;
    event.preventDefault();
  }
}

/**
 * @param {import("../trace.js").Trace} trace
 * @param {Flame} flame
 */
export function flameView(trace, flame) {
  const graph = new FlameGraph(trace, flame);
  const update = followKeys(["weight", "stage", "frames", "frame", "flame-search"], () => graph.update());
  const key = legend([
    ["of-user", "your code"],
    ["of-library", "libraries"],
    ["of-label", "modules and passes"],
    ["of-work", "kernels and copies"],
  ]);
  return [
    html("div", { class: "panel" }, [
      html("div", { class: "toolbar" }, [
        html("h2", {}, ["Flame graph"]),
        segments("weight", "What makes a frame wide", graph.weights, { frame: null }),
        stageChoice(trace.description),
        graph.frameChoices.length > 1 && segments("frames", "Frames", graph.frameChoices, { frame: null }),
        html("span", { class: "table-search" }, [
          graph.matches,
          searchBox("flame-search", "Search the frames", update),
        ]),
      ]),
      graph.details,
      graph.plot,
      html("p", { class: "toolbar quiet" }, [
        "Callers are above what they call. Click a frame to zoom in, or All to zoom out.",
        key,
      ]),
      flame.note !== null && prose(flame.note, "quiet"),
    ]),
  ];
}
