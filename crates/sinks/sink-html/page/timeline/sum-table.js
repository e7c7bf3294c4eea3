// A table of what ran in the selected interval.

import { html } from "../dom.js";
import { counted, duration, formatNumber } from "../format.js";
import { Table } from "../widgets/table.js";
import { lineOf } from "./details.js";

/** @typedef {import("./sums.js").Sum & {kind?: string}} Sum */

export class SumTable {
  /**
   * @param {string} key
   * @param {string} heading
   * @param {import("./details.js").Panel} panel
   */
  constructor(key, heading, { trace, show }) {
    this.trace = trace;
    this.heading = heading;
    /** @type {Table<Sum>} */
    this.table = new Table(key, heading.toLowerCase().replace("gpu", "GPU"), {
      idOf: ({ longest }) => trace.descriptorOf(longest).short,
      open: ({ longest }) => show([longest]),
    });
  }

  /** @param {Sum} sum It has a line only if most of its time is there. */
  lineOf({ byDescriptor, within }) {
    const times = new Map();
    for (const [number, time] of byDescriptor) {
      const [line] = (lineOf(this.trace.descriptors[number]) || "").split(" in ");
      times.set(line, (times.get(line) ?? 0) + time);
    }
    const [line = ""] = [...times].find(([, time]) => times.size === 1 || 2 * time > within) ?? [];
    return line && times.size > 1 ? `mostly ${line}` : line;
  }

  /**
   * @param {Span} span
   * @param {string | false} lead A sentence.
   * @param {{sums: Sum[], summarised: number}} found
   */
  show({ start, end }, lead, { sums, summarised }) {
    /** @param {Sum} sum */
    const nameOf = ({ longest }) => this.trace.descriptorOf(longest);
    /** @type {Column<Sum>[]} */
    const columns = [
      { label: "Name", holdsNames: true, cell: (sum) => [nameOf(sum).short, nameOf(sum).name] },
      {
        label: "Within",
        cell: ({ within }) => [end > start ? duration(within) : "", within],
        share: ({ within }) => Math.min(1, within / (end - start)),
      },
      { label: "Count", cell: ({ count }) => [formatNumber(count), count] },
      { label: "Total", cell: ({ total }) => [duration(total), total] },
      { label: "Kind", holdsNames: true, cell: ({ kind = "" }) => [kind, null] },
      { label: "Line", holdsNames: true, cell: (sum) => [this.lineOf(sum), null] },
    ];
    this.table.show(columns, sums);
    const left = `This leaves out ${counted(summarised, "event")} in summaries that overlap the interval.`;
    return [
      html("div", { class: "toolbar" }, [html("h3", {}, [this.heading]), sums.length > 0 && this.table.controls]),
      lead !== false && html("p", {}, [lead]),
      sums.length > 0 && this.table.element,
      summarised > 0 && html("p", { class: "quiet" }, [left]),
    ];
  }
}
