// Where each track lies from top to bottom, and the labels beside them.

import { button, fill, html } from "../dom.js";

export const AXIS_HEIGHT = 24;
export const ROW_HEIGHT = 18;
const TRACK_PADDING = 3;
const HEADING_HEIGHT = 24;
const COUNTER_HEIGHT = 36;
/** Where there is no room beside the tracks, each has its label on a line above it. */
const LABEL_HEIGHT = 16;

/**
 * @typedef {object} Band
 * @property {number} top
 * @property {number} height
 * @property {number} inset How far below its top the rows begin.
 * @property {number} process
 * @property {Track | null} track A band without one is a heading.
 */

/** @param {Track} track */
const isOfTheGpu = (track) => track.device !== null && track.kind !== "ranges";

export class Layout {
  /**
   * @param {Track[]} tracks
   * @param {HTMLElement} labels
   * @param {() => void} onChange
   */
  constructor(tracks, labels, onChange) {
    this.tracks = tracks;
    this.labels = labels;
    this.onChange = onChange;
    /** @type {Set<number>} */
    this.foldedProcesses = new Set();
    this.isGpuOnly = false;
    this.isNarrow = false;
    /** @type {Band[]} */
    this.bands = [];
    this.height = 0;
    /** @type {Map<number, HTMLElement>} */
    this.headings = new Map();
  }

  arrange() {
    const [focused] = [...this.headings].find(([, heading]) => heading === document.activeElement) ?? [];
    const tracks = this.isGpuOnly ? this.tracks.filter(isOfTheGpu) : this.tracks;
    const inset = this.isNarrow ? LABEL_HEIGHT : TRACK_PADDING;
    /** @type {HTMLElement[]} */
    const labels = [];
    [this.bands, this.height, this.headings] = [[], AXIS_HEIGHT, new Map()];
    tracks.forEach((track, at) => {
      const [{ process }, before] = [track, tracks[at - 1]];
      /** @type {(label: HTMLElement, height: number, track: Track | null) => void} */
      const add = (label, height, track) => {
        [label.style.height, label.title] = [`${height}px`, label.textContent ?? ""];
        labels.push(label);
        this.bands.push({ top: this.height, height, inset, process, track });
        this.height += height;
      };
      const isOpen = !this.foldedProcesses.has(process);
      if (before?.process !== process) {
        const attributes = { class: "process", "aria-expanded": String(isOpen) };
        const heading = button(track.processName, () => this.toggle(process), attributes);
        this.headings.set(process, heading);
        add(heading, HEADING_HEIGHT, null);
      }
      if (!isOpen) return;
      if (track.deviceName && (before?.process !== process || before.device !== track.device)) {
        add(html("div", { class: "device" }, [track.deviceName]), HEADING_HEIGHT, null);
      }
      const height = track.kind === "counter" ? COUNTER_HEIGHT : track.rows.length * ROW_HEIGHT;
      const label = html("div", { class: height < 2 * ROW_HEIGHT ? "track" : "track tall" }, [track.name]);
      add(label, inset + height + TRACK_PADDING, track);
    });
    fill(this.labels, labels);
    if (focused !== undefined) this.headings.get(focused)?.focus({ preventScroll: true });
    this.onChange();
  }

  /** @param {number} process */
  toggle(process) {
    if (!this.foldedProcesses.delete(process)) this.foldedProcesses.add(process);
    this.arrange();
  }

  /** @param {Track[]} tracks */
  unfold(tracks) {
    if (tracks.every((track) => this.bands.some((band) => band.track === track))) return;
    for (const track of tracks) this.foldedProcesses.delete(track.process);
    this.isGpuOnly &&= tracks.every(isOfTheGpu);
    this.arrange();
  }

  /**
   * The top of its row, unless that is folded away.
   * @param {{track: Track, row: Row}} place
   */
  topOf({ track, row }) {
    const band = this.bands.find((band) => band.track === track);
    return band && band.top + band.inset + track.rows.indexOf(row) * ROW_HEIGHT;
  }

  /** @param {number} y */
  bandAt(y) {
    return this.bands.find((band) => band.top <= y && y < band.top + band.height);
  }

  /** @param {number} y */
  rowAt(y) {
    const { track, top = 0, inset = 0 } = this.bandAt(y) ?? {};
    const depth = Math.max(0, Math.floor((y - top - inset) / ROW_HEIGHT));
    return track ? { track, row: track.rows[Math.min(depth, track.rows.length - 1)] } : undefined;
  }
}
