// The timeline: what it shows, what is chosen in it, and what is sought.

import { firstFrom, spanOf } from "./blocks.js";
import { describeSpot, showDetails } from "./details.js";
import { byId, fill, html, inputById, prose } from "./dom.js";
import { duration, moment } from "./format.js";
import { followGestures } from "./gestures.js";
import { AXIS_HEIGHT, holdsWork, Layout, ROW_HEIGHT } from "./layout.js";
import { Frame } from "./paint.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { extentOf, Viewport } from "./viewport.js";

/** A block is under the pointer from this far away, since many are one pixel wide. */
const REACH_PIXELS = 3;
/** What a search finds is shown with its neighbours, in a view this many times as long. */
const ROOM_AROUND_A_MATCH = 8;

export class Timeline {
  /** @param {import("./trace.js").Trace} trace It has tracks. */
  constructor(trace) {
    const rows = trace.tracks.flatMap((track) => track.rows);
    this.trace = trace;
    this.viewport = new Viewport(rows, () => this.repaint());
    this.layout = new Layout(trace.tracks, () => this.resize());
    /** Of the row that has lost most detail. */
    this.grain = rows.reduce((grain, row) => Math.max(grain, row.levels[0].grain), 0);
    /** @type {Choice | null} */
    this.choice = null;
    /** @type {boolean[] | null} */
    this.isMatch = null;
    this.isStale = false;
    this.plot = /** @type {HTMLCanvasElement} */ (byId("plot"));
    this.scroller = byId("scroller");
    this.search = inputById("timeline-search");

    byId("details").before(...trace.description.timelineNotes.map((note) => prose(note, "notice")));
    this.listen();
    this.choose(undefined);
    this.resize();
    this.frameTheWork();
    this.paint();
  }

  /** A long start-up, or a range that reaches far beyond --from and --to, would leave the work a sliver. */
  frameTheWork() {
    const work = extentOf(this.trace.tracks.filter(holdsWork).flatMap((track) => track.rows));
    const { devices } = this.trace.description.explanation;
    const steady = Math.min(...devices.map((device) => device.start_ns + device.startup_ns));
    const start = steady < work.end ? steady : work.start;
    if (start < work.end && work.end - start < this.viewport.length / 3) this.viewport.frame({ ...work, start }, 1.1);
  }

  listen() {
    const frameChoice = () => this.choice && this.viewport.frame(spanOf(this.choice.spot));
    followGestures(this.viewport, {
      click: (event) => this.click(event),
      hover: (event) => this.hover(event),
      keys: { f: frameChoice, escape: () => this.clear() },
    });
    this.plot.addEventListener("dblclick", frameChoice);
    this.plot.addEventListener("pointerleave", hideTooltip);
    this.scroller.addEventListener("scroll", () => this.repaint());
    addEventListener("themechange", () => this.repaint());
    new ResizeObserver(() => this.resize()).observe(this.scroller);
    this.search.addEventListener("input", () => {
      const sought = this.search.value.toLowerCase();
      this.seek(sought ? ({ name, short }) => `${name}\n${short}`.toLowerCase().includes(sought) : null);
    });
    this.search.addEventListener("keydown", (event) => event.key === "Enter" && this.showNextMatch());
  }

  resize() {
    this.plot.style.height = "0";
    this.plot.style.height = `${Math.min(this.layout.height, this.scroller.clientHeight)}px`;
    this.viewport.width = Math.max(1, this.plot.clientWidth);
    this.repaint();
  }

  repaint() {
    if (!this.isStale) requestAnimationFrame(() => this.paint());
    this.isStale = true;
    hideTooltip();
  }

  paint() {
    this.isStale = false;
    new Frame(this.plot, this).paint(this.scroller.scrollTop);
    const { start, end, length, nanosPerPixel } = this.viewport;
    /** @param {number} time */
    const spell = (time) => moment(time, length / 200, end);
    const from = Math.max(start, Math.min(0, this.viewport.firstEvent));
    byId("window").textContent = `${duration(length)}, from ${spell(from)} to ${spell(end)}`;
    byId("summarised").hidden = this.grain === 0;
    const [first, last] = [start, end].map((time) => spell(Math.max(0, time)).replace(" ", ""));
    const flags = `--from ${first} --to ${last}`;
    const lead = this.grain > 2 * nanosPerPixel ? "Detail is left out at this zoom" : "This trace is large";
    fill(byId("summarised"), [
      `${lead}: events shorter than ${duration(this.grain)} may be drawn as summaries. To see each, `,
      this.viewport.isWhole ? "zoom in, and " : "",
      "run gpu-prof view again with ",
      html("code", {}, [this.viewport.isWhole ? "--from and --to" : flags]),
    ]);
  }

  /**
   * @param {MouseEvent} event
   * @param {number} nanosPerPixel Chooses the level, and by default the finest.
   * @returns {Spot | undefined}
   */
  spotAt({ offsetX, offsetY }, nanosPerPixel = 0) {
    const place = offsetY >= AXIS_HEIGHT && this.layout.rowAt(offsetY + this.scroller.scrollTop);
    if (!place) return undefined;
    const blocks = this.trace.blocksOf(place.track, place.row, nanosPerPixel);
    const time = this.viewport.timeAt(offsetX);
    if (place.track.unit !== null) {
      const index = firstFrom(blocks.start, time) - 1;
      return index < 0 ? undefined : { ...place, blocks, index };
    }
    const next = firstFrom(blocks.end, time);
    const [before, after] = [time - (blocks.end[next - 1] ?? -Infinity), (blocks.start[next] ?? Infinity) - time];
    if (Math.min(before, after) > REACH_PIXELS * this.viewport.nanosPerPixel) return undefined;
    return { ...place, blocks, index: before < after ? next - 1 : next };
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const spot = this.spotAt(event, this.viewport.nanosPerPixel);
    this.plot.style.cursor = spot?.track.unit === null ? "pointer" : "";
    if (spot) showTooltip(event, ...describeSpot(this.trace, spot));
    else hideTooltip();
  }

  /** @param {MouseEvent} event */
  click(event) {
    const spot = this.spotAt(event);
    this.choose(spot?.track.unit === null ? spot : undefined);
  }

  /** @param {Spot | undefined} spot */
  choose(spot) {
    this.choice = spot ? { spot, counterparts: this.trace.counterparts(spot) } : null;
    showDetails(this.trace, this.choice, (spots) => this.show(spots));
    this.repaint();
  }

  /**
   * Chooses the first, and brings them all into view.
   * @param {Spot[]} spots
   * @param {number} room
   */
  show(spots, room = 1.3) {
    const spans = spots.map(spanOf);
    const [start, end] = [Math.min(...spans.map((own) => own.start)), Math.max(...spans.map((own) => own.end))];
    this.choose(spots[0]);
    this.viewport.frame({ start, end }, room);
    this.layout.reveal(spots.map((spot) => spot.track));
    const tops = spots.map((spot) => (this.layout.topOf(spot) ?? 0) - this.scroller.scrollTop);
    const [top, bottom, height] = [Math.min(...tops), Math.max(...tops) + ROW_HEIGHT, this.scroller.clientHeight];
    const middle = bottom - top + AXIS_HEIGHT < height ? (top + bottom) / 2 : tops[0];
    if (top < AXIS_HEIGHT || bottom > height) this.scroller.scrollTop += middle - (height + AXIS_HEIGHT) / 2;
  }

  /** @param {((descriptor: SliceDescriptor) => boolean) | null} isSought All else is dimmed. */
  seek(isSought) {
    this.isMatch = isSought && this.trace.descriptors.map(isSought);
    this.search.setAttribute("aria-invalid", String(this.isMatch?.includes(true) === false));
    this.repaint();
  }

  clear() {
    this.search.value = "";
    this.seek(null);
    this.choose(undefined);
  }

  showNextMatch() {
    const { isMatch, choice, trace } = this;
    if (!isMatch) return;
    const isOnMatch = choice && isMatch[choice.spot.blocks.descriptor[choice.spot.index]];
    const from = isOnMatch ? spanOf(choice.spot).start + 1 : this.viewport.start;
    const found = trace.nextMatch(isMatch, from) ?? trace.nextMatch(isMatch, -Infinity);
    if (found) this.show([found], ROOM_AROUND_A_MATCH);
  }

  /**
   * What goes to the next event of that name, unless the timeline has none.
   * @param {string} name
   */
  finderOf(name) {
    /** @param {SliceDescriptor} descriptor */
    const isSought = (descriptor) => descriptor.name === name;
    const descriptor = this.trace.descriptors.find(isSought);
    if (!descriptor) return undefined;
    return () => {
      this.search.value = descriptor.short;
      this.seek(isSought);
      this.showNextMatch();
      byId("timeline").scrollIntoView();
      this.search.focus({ preventScroll: true });
    };
  }
}
