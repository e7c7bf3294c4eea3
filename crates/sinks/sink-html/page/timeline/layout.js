// Where each track lies from top to bottom, and the labels beside them.

import { button, byId, fill, html } from "./dom.js";

export const AXIS_HEIGHT = 24;
export const ROW_HEIGHT = 19;
export const TRACK_PADDING = 3;
const HEADING_HEIGHT = 24;
const COUNTER_HEIGHT = 48;

/** @typedef {{top: number, height: number, track: Track | null}} Band A band without a track is a heading. */

/** @param {Track} track */
export const holdsWork = (track) => track.device !== null && track.name !== "ranges";

export class Layout {
  /**
   * @param {Track[]} tracks
   * @param {() => void} onChange
   */
  constructor(tracks, onChange) {
    this.tracks = tracks;
    this.onChange = onChange;
    /** @type {Set<number>} */
    this.foldedProcesses = new Set();
    this.workOnly = html("input", { type: "checkbox" });
    this.workOnly.addEventListener("change", () => this.rearrange());
    this.corner = html("label", { class: "corner", style: `height: ${AXIS_HEIGHT}px` }, [
      this.workOnly,
      "GPU work only",
    ]);
    /** @type {Band[]} */
    this.bands = [];
    this.height = 0;
    this.arrange();
  }

  arrange() {
    /** @type {HTMLElement[]} */
    const labels = [this.corner];
    const tracks = this.workOnly.checked ? this.tracks.filter(holdsWork) : this.tracks;
    [this.bands, this.height] = [[], AXIS_HEIGHT];
    /** @type {(label: HTMLElement, height: number, track: Track | null) => void} */
    const add = (label, height, track) => {
      [label.style.height, label.title] = [`${height}px`, label.textContent ?? ""];
      labels.push(label);
      this.bands.push({ top: this.height, height, track });
      this.height += height;
    };
    tracks.forEach((track, at) => {
      const [before, isOpen] = [tracks[at - 1], !this.foldedProcesses.has(track.process)];
      if (before?.process !== track.process) {
        const attributes = { class: "process", "aria-expanded": String(isOpen) };
        const heading = button(track.processName, () => this.toggle(track.process), attributes);
        add(heading, HEADING_HEIGHT, null);
      }
      if (!isOpen) return;
      if (track.device && (before?.process !== track.process || before.device !== track.device)) {
        add(html("div", { class: "device" }, [track.device]), HEADING_HEIGHT, null);
      }
      const isCounter = track.unit !== null;
      const height = isCounter ? COUNTER_HEIGHT : track.rows.length * ROW_HEIGHT + 2 * TRACK_PADDING;
      add(html("div", { class: isCounter ? "track counter" : "track" }, [track.name]), height, track);
    });
    fill(byId("labels"), labels);
  }

  rearrange() {
    const focused = document.activeElement?.closest("#labels > *");
    const place = focused ? [...byId("labels").children].indexOf(focused) : -1;
    this.arrange();
    this.onChange();
    /** @type {HTMLElement | undefined} */ (byId("labels").children[place])?.focus({ preventScroll: true });
  }

  /** @param {number} process */
  toggle(process) {
    if (!this.foldedProcesses.delete(process)) this.foldedProcesses.add(process);
    this.rearrange();
  }

  /** @param {Track[]} tracks */
  reveal(tracks) {
    for (const track of tracks) this.foldedProcesses.delete(track.process);
    this.workOnly.checked &&= tracks.every(holdsWork);
    this.rearrange();
  }

  /**
   * The top of its row, unless that is folded away.
   * @param {{track: Track, row: Row}} place
   */
  topOf({ track, row }) {
    const band = this.bands.find((band) => band.track === track);
    return band && band.top + TRACK_PADDING + track.rows.indexOf(row) * ROW_HEIGHT;
  }

  /** @param {number} y */
  rowAt(y) {
    const { track, top = 0 } = this.bands.find((band) => band.top <= y && y < band.top + band.height) ?? {};
    const row = track?.rows[track.unit === null ? Math.floor((y - top - TRACK_PADDING) / ROW_HEIGHT) : 0];
    return track && row && { track, row };
  }
}
