// The timeline: what it shows, what is chosen in it, and what is sought. The address has all three.

import { addressed, followAddress, navigate, remember } from "../address.js";
import { fill, html, prose } from "../dom.js";
import { placeOf } from "../format.js";
import { hideTooltip } from "../tooltip.js";
import { extentOf, spanOf } from "./blocks.js";
import { addressedChoice, addressedNumbers, choiceOf, spellChoice } from "./bookmark.js";
import { help, makeElements, mount } from "./controls.js";
import { extended } from "./cursor.js";
import { eventDetails } from "./details.js";
import { intervalDetails, makePanel } from "./interval.js";
import { AXIS_HEIGHT, Layout, ROW_HEIGHT } from "./layout.js";
import { describeView } from "./notices.js";
import { Frame } from "./paint.js";
import { followPointing } from "./pointing.js";
import { counterpartsOf, gapAround, holdsWork, isInScope } from "./relations.js";
import { Search } from "./search.js";
import { Viewport } from "./viewport.js";

/** What is gone to is shown with its neighbours, in a view so many times as long. */
const ROOM = { event: 8, gap: 3, interval: 1.2 };
/** An idle GPU begins its work about this soon after the call. */
const NEAR_NANOS = 50_000;
/** Below this width the labels go above their tracks. */
const NARROW_PIXELS = 640;

/** @param {Instance} instance */
const spanOfInstance = ({ start_ns, ns }) => ({ start: start_ns, end: start_ns + ns });

export class Timeline {
  /** @param {import("../trace.js").Trace} trace It has tracks. */
  constructor(trace) {
    const { explanation, isPartial } = trace.description;
    this.trace = trace;
    this.elements = makeElements();
    // A hang goes on after the last event.
    const instances = explanation.findings.flatMap(({ instance }) =>
      instance && !isPartial ? [spanOfInstance(instance)] : [],
    );
    const extent = extentOf([...trace.tracks.flatMap((track) => track.rows), ...instances]);
    this.viewport = new Viewport(extent, () => this.repaint());
    this.layout = new Layout(trace.tracks, this.elements.labels, () => this.resize());
    this.search = new Search(trace);
    this.panel = makePanel({ trace, show: this.show.bind(this), select: this.showInterval.bind(this) });
    /** @type {Choice | null} */
    this.choice = null;
    /** @type {Spot | undefined} The event that was chosen last. */
    this.anchor = undefined;
    this.steadyStart = Math.min(...explanation.devices.map((device) => device.start_ns + device.startup_ns));
    this.isStale = false;
    this.isPreview = false;
    /** @type {(() => void) | null} Scrolling has to wait until the timeline is shown. */
    this.onceShown = null;
    /** The timeline's part of the address, as it was last written. */
    this.saved = "";

    mount(this);
    followPointing(this);
    this.elements.scroller.addEventListener("scroll", () => this.repaint());
    addEventListener("themechange", () => this.repaint());
    new ResizeObserver(() => this.resize()).observe(this.elements.scroller);
    followAddress(() => this.restore());
  }

  get isShown() {
    return this.elements.plot.clientWidth > 0;
  }

  get chosenSpan() {
    return this.choice?.spot ? spanOf(this.choice.spot) : this.choice?.interval;
  }

  state() {
    const { viewport, search, layout } = this;
    return {
      from: Math.round(viewport.start),
      to: Math.round(viewport.end),
      ...spellChoice(this.trace, this.choice),
      find: search.text || null,
      exact: search.isExact ? 1 : null,
      gpu: layout.isGpuOnly ? 1 : null,
      fold: [...layout.foldedProcesses].join("_") || null,
      scroll: Math.round(this.elements.scroller.scrollTop) || null,
    };
  }

  /** @param {boolean} isAMove Back undoes it. */
  save(isAMove) {
    const state = this.state();
    this.saved = JSON.stringify(Object.values(state).map((value) => value?.toString() ?? null));
    (isAMove ? navigate : remember)(state);
  }

  restore() {
    const { trace, layout, viewport, search, elements } = this;
    const wanted = JSON.stringify(Object.keys(this.state()).map(addressed));
    if (wanted === this.saved) return;
    this.saved = wanted;
    this.seek(addressed("find") ?? "", addressed("exact") !== null);
    [layout.isGpuOnly, layout.foldedProcesses] = [addressed("gpu") !== null, new Set(addressedNumbers("fold"))];
    layout.arrange();
    const [[start], [end], [scroll = 0]] = ["from", "to", "scroll"].map(addressedNumbers);
    const choice = addressedChoice(trace);
    if (start < end) {
      this.choose(choice);
      viewport.frame({ start, end }, 1);
      this.onceShown = () => elements.scroller.scrollTo(0, scroll);
      return;
    }
    const spot = choice?.spot ?? (!choice && search.isExact ? search.longest(this.steadyStart) : undefined);
    this.choose(spot ? choiceOf(trace, spot) : choice);
    if (spot) this.frameEvent(spot);
    else if (choice?.interval) this.frameInterval(choice.interval);
    else this.frameTheWork();
    this.onceShown = () => {
      if (this.choice?.spot) this.scrollToSpots([this.choice.spot, ...this.choice.counterparts]);
      else this.scrollToScope(this.choice?.interval ?? { ...viewport.extent, process: null, device: null });
      // The link that led here is in a view that is now hidden.
      if (this.choice) elements.plot.focus();
    };
  }

  /** A long start-up, or a range that reaches far beyond --from and --to, would leave the work a sliver. */
  frameTheWork() {
    const work = extentOf(this.trace.tracks.filter(holdsWork).flatMap((track) => track.rows));
    const start = this.steadyStart < work.end ? this.steadyStart : work.start;
    this.viewport.showAll();
    if (start < work.end && work.end - start < this.viewport.length / 3) this.viewport.frame({ ...work, start }, 1.1);
  }

  /** @param {Spot} spot A short kernel is shown with its launch, if that is near. */
  frameEvent(spot) {
    const [own, [other = spot]] = [spanOf(spot), counterpartsOf(this.trace, spot)];
    const both = extentOf([own, spanOf(other)]);
    const isNear = both.end - both.start < NEAR_NANOS;
    this.viewport.frame(isNear ? both : own, ROOM.event);
  }

  /** @param {Interval} interval A gap is shown with the work on both sides of it. */
  frameInterval(interval) {
    const gap = gapAround(this.trace, interval);
    const isNear = gap && gap.end - gap.start < 20 * (interval.end - interval.start);
    this.viewport.frame(isNear ? gap : interval, gap ? ROOM.gap : ROOM.interval);
  }

  frameChoice() {
    if (this.chosenSpan) this.viewport.frame(this.chosenSpan);
  }

  /** @param {number} factor What is chosen stays where it is. */
  zoom(factor) {
    const { viewport, chosenSpan: span } = this;
    const x = span ? viewport.xOf((span.start + span.end) / 2) : -1;
    viewport.zoom(factor, x >= 0 && x <= viewport.width ? x : undefined);
  }

  resize() {
    const { scroller, plot, gpuOnly } = this.elements;
    const isNarrow = scroller.offsetWidth > 0 ? scroller.offsetWidth < NARROW_PIXELS : this.layout.isNarrow;
    if (isNarrow !== this.layout.isNarrow) {
      this.layout.isNarrow = scroller.classList.toggle("narrow", isNarrow);
      this.layout.arrange();
    }
    gpuOnly.checked = this.layout.isGpuOnly;
    plot.style.height = "0";
    plot.style.height = `${Math.min(this.layout.height, scroller.clientHeight)}px`;
    if (this.isShown) this.viewport.width = plot.clientWidth;
    this.repaint();
  }

  repaint() {
    if (!this.isStale) requestAnimationFrame(() => this.paint());
    this.isStale = true;
    hideTooltip();
  }

  paint() {
    const { plot, scroller } = this.elements;
    if (this.isShown && this.onceShown) {
      this.resize();
      this.onceShown();
      this.onceShown = null;
    }
    this.isStale = false;
    if (!this.isShown) return;
    describeView(this, new Frame(plot, this).paint(scroller.scrollTop).widestSummary);
    if (!this.isPreview) this.save(false);
  }

  /** @param {Choice} choice It is only drawn, while a drag goes on. */
  preview(choice) {
    [this.choice, this.isPreview] = [choice, true];
    this.repaint();
  }

  /** @param {Choice | null} choice */
  choose(choice) {
    const { details, plot, matches, announcement } = this.elements;
    [this.choice, this.isPreview, this.anchor] = [choice, false, choice?.spot ?? (choice ? this.anchor : undefined)];
    if (details.contains(document.activeElement)) plot.focus({ preventScroll: true });
    const parts = choice?.spot
      ? eventDetails(this.panel, choice.spot, choice.counterparts)
      : choice && intervalDetails(this.panel, choice.interval);
    fill(details, parts ? [...this.findingsHere(), ...parts] : [help()]);
    announcement.textContent = [...details.querySelectorAll(".name, .inline dt, .inline dd")]
      .map((own) => own.textContent)
      .join(" ");
    matches.textContent = this.search.describe(choice?.spot);
    this.repaint();
  }

  /** Those whose instance is what is chosen. */
  findingsHere() {
    const [span, process] = [this.chosenSpan, (this.choice?.spot?.track ?? this.choice?.interval)?.process];
    const here = this.trace.description.explanation.findings.filter(
      ({ instance: own }) =>
        own && own.process === process && own.start_ns === span?.start && own.start_ns + own.ns === span.end,
    );
    return here.map(({ title, sources: [source], remedy }) =>
      html("div", { class: "across found" }, [
        html("strong", {}, [title]),
        !!source && html("code", {}, [placeOf(source)]),
        prose(remedy),
      ]),
    );
  }

  /** @param {Spot[]} spots Chooses the first, and brings them all into view. */
  show(spots) {
    this.choose(choiceOf(this.trace, spots[0]));
    if (spots.length > 1) this.viewport.frame(extentOf(spots.map(spanOf)), ROOM.interval);
    else this.viewport.reach(spanOf(spots[0]), ROOM.interval);
    this.layout.unfold(spots.map((spot) => spot.track));
    this.scrollToSpots(spots);
    this.save(true);
  }

  /** @param {Interval} interval */
  showInterval(interval) {
    this.choose({ interval });
    this.frameInterval(interval);
    if (interval.process !== null) this.scrollToScope(interval);
    this.save(true);
  }

  /** @param {Spot | undefined} spot A key has led to it, so the zoom stays. */
  step(spot) {
    if (!spot) return;
    this.choose(choiceOf(this.trace, spot));
    if (!this.viewport.shows(spanOf(spot))) this.viewport.place(spanOf(spot).start, 0.5, this.viewport.length);
    this.scrollToSpots([spot]);
  }

  /** @param {1 | -1} way */
  extend(way) {
    const interval = extended(this, way, this.anchor);
    if (!interval) return;
    this.choose({ interval });
    if (interval.end > this.viewport.end) this.viewport.place(interval.end, 0.9, this.viewport.length);
  }

  /** @param {Spot[]} spots The first is shown whatever the others' rows. */
  scrollToSpots(spots) {
    const { scroller } = this.elements;
    this.layout.unfold([spots[0].track]);
    const tops = spots.flatMap((spot) => this.layout.topOf(spot) ?? []);
    for (const top of [Math.min(...tops), Math.max(...tops), tops[0]]) {
      const [least, most] = [top + 2 * ROW_HEIGHT - scroller.clientHeight, top - ROW_HEIGHT - AXIS_HEIGHT];
      scroller.scrollTop = Math.max(least, Math.min(scroller.scrollTop, most));
    }
  }

  /** @param {Interval} interval Shows its process from the top, as far as its busiest stream stays in view. */
  scrollToScope(interval) {
    const { scroller } = this.elements;
    const process = interval.process ?? this.trace.tracks.find(holdsWork)?.process ?? null;
    const tracks = this.trace.tracks.filter((track) => isInScope({ ...interval, process }, track));
    const [stream = tracks[0]] = tracks
      .filter(holdsWork)
      .sort((one, other) => other.rows[0].place[1] - one.rows[0].place[1]);
    this.layout.unfold([stream]);
    const { bands } = this.layout;
    const [first, own] = [
      bands.find((band) => band.process === stream.process),
      bands.find((band) => band.track === stream),
    ];
    if (!first || !own) return;
    scroller.scrollTop = Math.max(
      first.top - AXIS_HEIGHT,
      own.top + own.inset + 3 * ROW_HEIGHT - scroller.clientHeight,
    );
  }

  /** @type {(text: string, isExact?: boolean) => void} All else is dimmed. */
  seek(text, isExact = false) {
    const { search, elements, trace } = this;
    search.seek(text, isExact);
    const shown = (isExact && trace.descriptors.find(({ name }) => name === text)?.short) || text;
    if (elements.input.value !== shown) elements.input.value = shown;
    elements.input.setAttribute("aria-invalid", String(text !== "" && search.events === 0));
    elements.matches.textContent = search.describe(search.found ? this.choice?.spot : undefined);
    this.repaint();
  }

  /** @param {1 | -1} way */
  showMatch(way) {
    const found = this.search.isMatch && this.search.next(way, this.choice?.spot, this.viewport);
    if (!found) return;
    this.choose(choiceOf(this.trace, found));
    this.viewport.reach(spanOf(found), ROOM.event);
    this.scrollToSpots([found]);
  }

  clear() {
    this.seek("");
    this.choose(null);
  }
}
