// Finds the events of a name, whether they are drawn singly or lie in summaries.

import { counted, formatNumber } from "../format.js";
import { spanOf } from "./blocks.js";

/** @typedef {{lane: Lane, index: number, start: number, events: number}} Match One event, or several of one name. */

export class Search {
  /** @param {import("../trace.js").Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.text = "";
    /** Then `text` is a full name, and not a part of one. */
    this.isExact = false;
    /** @type {boolean[] | null} For each descriptor. */
    this.isMatch = null;
    /** In the whole trace. */
    this.events = 0;
    /** @type {Match[] | null} By time, once they have been asked for. */
    this.found = null;
  }

  /** @type {(text: string, isExact: boolean) => void} */
  seek(text, isExact) {
    if (text === this.text && isExact === this.isExact) return;
    const [{ descriptors, description }, part] = [this.trace, text.toLowerCase()];
    const names = descriptors.slice(0, description.names.length + 1);
    const fits = names.map(
      ({ name, short }, at) => at > 0 && (isExact ? name === text : `${name}\n${short}`.toLowerCase().includes(part)),
    );
    [this.text, this.isExact, this.found] = [text, isExact, null];
    this.isMatch = text ? fits.concat(description.variants.map(([name]) => fits[name])) : null;
    this.events = names.reduce((sum, { events }, at) => sum + (fits[at] ? events : 0), 0);
  }

  /** @type {(track: Track, row: Row) => Lane[]} The matching lists of the row's index. */
  listsOf(track, row) {
    const lists = row.index.filter(([descriptor]) => this.isMatch?.[descriptor]);
    return lists.map(([, place]) => this.trace.lane(track, row, place));
  }

  get matches() {
    // A device's ranges only repeat those of the host.
    this.found ??= this.trace
      .lanes((track) => track.kind !== "ranges")
      .flatMap((lane) => this.matchesOf(lane))
      .sort((one, other) => one.start - other.start);
    return this.found;
  }

  /** @param {Lane} lane */
  matchesOf(lane) {
    const { start, count, descriptor } = lane.blocks;
    const { descriptors } = this.trace;
    /** @type {Match[]} */
    const found = [];
    /** @type {Map<string, number[]>} */
    const startsByName = new Map();
    for (let index = 0; index < start.length; index++) {
      if (count[index] > 1 || !this.isMatch?.[descriptor[index]]) continue;
      const { name } = descriptors[descriptor[index]];
      found.push({ lane, index, start: start[index], events: 1 });
      if (!startsByName.get(name)?.push(start[index])) startsByName.set(name, [start[index]]);
    }
    // A list has all the events of its name, and so also those that were just found.
    for (const list of this.listsOf(lane.track, lane.row)) {
      const { blocks } = list;
      const drawn = startsByName.get(descriptors[blocks.descriptor[0]].name) ?? [];
      for (let index = 0, next = 0; index < blocks.start.length; index++) {
        const past = blocks.start[index + 1] ?? Infinity;
        let events = blocks.count[index];
        for (; events > 0 && (drawn[next] < past || drawn[next] === blocks.start[index]); next++) events--;
        if (events > 0) found.push({ lane: list, index, start: blocks.start[index], events });
      }
    }
    return found;
  }

  /** @param {Spot | undefined} spot */
  placeOf(spot) {
    if (!spot || !this.isMatch?.[spot.blocks.descriptor[spot.index]]) return -1;
    return this.matches.findIndex(({ lane, index }) => index === spot.index && lane.blocks === spot.blocks);
  }

  /**
   * The neighbour of the chosen match while that is in view, and otherwise the first from the view's edge.
   * @param {1 | -1} way
   * @param {Spot | undefined} chosen
   * @param {import("./viewport.js").Viewport} view
   */
  next(way, chosen, view) {
    const { matches } = this;
    const own = chosen && view.shows(spanOf(chosen)) ? this.placeOf(chosen) : -1;
    const fromEdge = () =>
      way > 0
        ? Math.max(
            0,
            matches.findIndex(({ start }) => start >= view.start),
          )
        : matches.findLastIndex(({ start }) => start <= view.end);
    return spotOf(matches.at((own < 0 ? fromEdge() : own + way) % matches.length));
  }

  /** @param {number} from Start-up counts only for a name that does not come after it. */
  longest(from) {
    /** @param {Match} match */
    const length = ({ lane: { blocks }, index }) => blocks.sum[index] / blocks.count[index];
    const later = this.matches.filter(({ start }) => start >= from);
    const among = later.length > 0 ? later : this.matches;
    return spotOf(among.reduce((longest, own) => (length(own) > length(longest) ? own : longest), among[0]));
  }

  /**
   * As in "12 of 14,760".
   * @param {Spot | undefined} chosen
   */
  describe(chosen) {
    if (!this.isMatch) return "";
    const place = this.placeOf(chosen);
    if (place < 0) return this.events > 0 ? counted(this.events, "match", "matches") : "No match";
    const { matches } = this;
    let [before, all] = [0, 0];
    matches.forEach(({ events }, at) => {
      before += at < place ? events : 0;
      all += events;
    });
    const own = [...new Set([before + 1, before + matches[place].events])].map(formatNumber).join(" to ");
    const rest = all < this.events ? `, and ${formatNumber(this.events - all)} are not in this page` : "";
    return `${own} of ${formatNumber(all)}${rest}`;
  }
}

/** @param {Match | undefined} match */
const spotOf = (match) => match && { ...match.lane, index: match.index };
