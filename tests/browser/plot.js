// The timeline as a user handles it.

import assert from "node:assert/strict";
import { commandSays } from "./commands.js";

/** @typedef {import("./visit.js").Visit} Visit */

const NANOS = { ns: 1, us: 1e3, ms: 1e6, s: 1e9 };

/**
 * The rows of a report that lists events or steps, each with its `start` and its `end`.
 * @type {(visit: Visit, flags: string) => (Record<string, string | number> & {start: number, end: number})[]}
 */
export const listed = (visit, flags) =>
  commandSays(visit, `stats ${flags}`).map((/** @type {Record<string, number>} */ row) => ({
    ...row,
    start: row["Start (ns)"],
    end: row["Start (ns)"] + row["Duration (ns)"],
  }));

/** @param {string} text Such as "1.50 ms". */
export function nanosOf(text) {
  const [, number, unit] = text.match(/([\d.]+) ([num]?s)\b/) ?? assert.fail(`"${text}" has no time`);
  return Math.round(Number(number) * NANOS[/** @type {"s"} */ (unit)]);
}

/**
 * The length and the end of what the timeline shows.
 * @param {Visit} visit
 */
export async function shown(visit) {
  const [length, , end] = (await visit.text("#window")).split(/from|to/).map(nanosOf);
  return { length, end, start: end - length };
}

/**
 * Changes the address, as a pasted link does.
 * @type {(visit: Visit, address: string) => Promise<unknown>}
 */
export async function goTo(visit, address) {
  await visit.page.evaluate((hash) => location.assign(hash), `#view=timeline&${address}`);
  return visit.painted();
}

/**
 * Moves the pointer to the first row of a track.
 * @param {Visit} visit
 * @param {string} track
 * @param {number} time
 * @param {{start: number, end: number}} [view] More exactly than the page tells it.
 */
export async function pointAt(visit, track, time, view) {
  const { start, end } = view ?? (await shown(visit));
  const plot = await visit.page.locator("#plot").boundingBox();
  const label = await visit.page.locator("#labels .track", { hasText: track }).first().boundingBox();
  assert(plot && label);
  const point = { x: Math.round(plot.x + (plot.width * (time - start)) / (end - start)), y: Math.round(label.y + 12) };
  await visit.page.mouse.move(point.x, point.y);
  return point;
}

/** @type {(...place: Parameters<typeof pointAt>) => Promise<void>} */
export async function clickAt(...place) {
  const { x, y } = await pointAt(...place);
  await place[0].page.mouse.click(x, y);
}

/**
 * How strongly the timeline is coloured at a point of the screen, from 0 to 255.
 * @type {(visit: Visit, point: {x: number, y: number}) => Promise<number>}
 */
export async function inkAt(visit, point) {
  await visit.painted();
  return visit.page.locator("#plot").evaluate((/** @type {HTMLCanvasElement} */ plot, { x, y }) => {
    const { left, top } = plot.getBoundingClientRect();
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    pen?.drawImage(plot, Math.round(left - x), Math.round(top - y));
    return pen?.getImageData(0, 0, 1, 1).data[3] ?? 0;
  }, point);
}

/**
 * The name and the labelled facts of what is selected.
 * @type {(visit: Visit) => Promise<Record<string, string>>}
 */
export const selected = (visit) =>
  visit.page.evaluate(() => {
    const facts = [...document.querySelectorAll("#details .inline div")];
    const pairs = facts.map(({ children }) => [...children].map((own) => own.textContent));
    return { name: document.querySelector("#details .name")?.textContent, ...Object.fromEntries(pairs) };
  });

/** @param {Visit} visit */
export async function selectedTimes(visit) {
  const { start, end } = await selected(visit);
  return { start: nanosOf(start), end: nanosOf(end) };
}

/**
 * Whether a label of the timeline can be seen without scrolling it.
 * @type {(visit: Visit, process: string, track: string) => Promise<boolean>}
 */
export const isInView = (visit, process, track) =>
  visit.page.evaluate(
    ([process, track]) => {
      const labels = [...document.querySelectorAll("#labels > *")];
      const first = labels.findIndex((label) => label.textContent?.includes(process));
      const own = labels.slice(first).find((label) => label.textContent?.includes(track));
      const [box, frame] = [own, document.getElementById("scroller")].map((one) => one?.getBoundingClientRect());
      return first >= 0 && !!box && !!frame && box.top >= frame.top && box.top + 20 <= frame.bottom;
    },
    [process, track],
  );
