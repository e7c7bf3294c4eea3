// Unpacks the trace that the page holds.

import { byId } from "./dom.js";
import { decodeBlocks } from "./timeline/blocks.js";

/** Names come by the time that they take, and steps of this angle keep the hues of the first far apart. */
const GOLDEN_ANGLE = 137.5;
const FIRST_HUE = 115;

/** @param {string} id */
function unpack(id) {
  const text = atob(byId(id).textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Response(bytes).body?.pipeThrough(new DecompressionStream("deflate")));
}

/** @returns {Promise<{description: Description | Comparison, bytes: DataView}>} */
export async function unpackPage() {
  const [description, bytes] = await Promise.all([unpack("description").json(), unpack("blocks").arrayBuffer()]);
  return { description, bytes: new DataView(bytes) };
}

export class Trace {
  /**
   * @param {Description} description
   * @param {DataView} bytes
   */
  constructor(description, bytes) {
    this.description = description;
    this.bytes = bytes;
    this.tracks = description.tracks;
    /** @type {Map<Packed, Blocks>} */
    this.decoded = new Map();
    const cells = description.tables.flatMap((table) => table.rows.flatMap((row) => row.cells));
    /** Of kernels, as the tables have them. */
    this.shortNames = new Map(cells.flatMap(([text, value]) => (typeof value === "string" ? [[value, text]] : [])));
    /** @type {Description["names"]} */
    const names = [["(name left out)", null, 0], ...description.names];
    /** @type {SliceDescriptor[]} */
    const bare = names.map(([name, short, events], rank) => ({
      name,
      short: this.shortNames.get(name) ?? short ?? name,
      events,
      parameters: [],
      hue: Math.round(FIRST_HUE + GOLDEN_ANGLE * rank) % 360,
    }));
    this.descriptors = bare.concat(description.variants.map(([name, parameters]) => ({ ...bare[name], parameters })));
  }

  /** @param {string} name A full one. */
  hasName(name) {
    return this.descriptors.some((descriptor) => descriptor.name === name);
  }

  /**
   * @param {Track} track
   * @param {Row} row
   * @param {Packed} place The row's own, or that of a list of its index.
   * @returns {Lane}
   */
  lane(track, row, place = row.place) {
    const blocks = this.decoded.get(place) ?? decodeBlocks(this.bytes, place, track.kind === "counter");
    this.decoded.set(place, blocks);
    return { track, row, blocks };
  }

  /**
   * The rows of slices.
   * @param {(track: Track) => boolean} isWanted
   */
  lanes(isWanted) {
    const tracks = this.tracks.filter((track) => track.kind !== "counter" && isWanted(track));
    return tracks.flatMap((track) => track.rows.map((row) => this.lane(track, row)));
  }

  /** @param {Spot} spot */
  descriptorOf({ blocks, index }) {
    return this.descriptors[blocks.descriptor[index]];
  }
}
