// What a table of the page holds, and how that is held against the numbers of a command.

import assert from "node:assert/strict";

/** @type {Record<string, number>} */
const UNITS = { ns: 1, us: 1e3, ms: 1e6, s: 1e9, B: 1, kB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12, "%": 0.01, "": 1 };

/**
 * The text is that value, to its last digit. No text is 0.
 * @type {(text: string, value: number, what?: string) => void}
 */
export function assertFigure(text, value, what = "") {
  const [, number = "0", decimals = "", unit = ""] =
    text.replaceAll(",", "").match(/(-?\d+(?:\.(\d+))?) ?([a-zA-Z%]*)/) ?? [];
  const lastDigit = UNITS[unit] / 10 ** decimals.length;
  assert(Math.abs(Number(number) * UNITS[unit] - value) <= 0.500001 * lastDigit, `${what}: "${text}" is not ${value}`);
}

/**
 * Each row by the labels of its columns.
 * @type {(visit: import("./visit.js").Visit, id: string) => Promise<Record<string, string>[]>}
 */
export const rowsOf = (visit, id) =>
  visit.page.locator(`#${id} table`).evaluate((/** @type {HTMLTableElement} */ table) => {
    const [labels, ...rows] = [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent ?? ""));
    return rows.map((cells) => Object.fromEntries(cells.map((text, at) => [labels[at], text])));
  });

/**
 * The cells of a line of a table that was printed for a terminal, without the empty ones.
 * @param {string} line
 */
export const printedCells = (line) => line.trim().split(/ {2,}/);

/**
 * The sums of one column of a report, by the line of each row as the page spells it.
 * @param {Record<string, string | number>[]} rows
 * @param {string} column
 */
export function sumsByLine(rows, column) {
  /** @type {Map<string, number>} */
  const sums = new Map();
  for (const row of rows.filter((row) => row[column])) {
    const name = row.File ? `${String(row.File).split("/").pop()}${row.Line ? `:${row.Line}` : ""}` : "(no line)";
    sums.set(name, (sums.get(name) ?? 0) + Number(row[column]));
  }
  return sums;
}

/**
 * Clicks the first rectangle of a path in a chart.
 * @param {import("./visit.js").Visit} visit
 * @param {string} shape A selector of what is drawn there.
 */
export async function clickShape(visit, shape) {
  const point = await visit.page.locator(shape).evaluate((/** @type {SVGPathElement} */ path) => {
    const [{ x, y }, frame] = [path.getPointAtLength(0), path.ownerSVGElement?.getBoundingClientRect()];
    return { x: (frame?.left ?? 0) + x + 1, y: (frame?.top ?? 0) + y + 3 };
  });
  await visit.page.mouse.click(point.x, point.y);
}

/** @param {import("./visit.js").Visit} visit */
export const addressOf = async (visit) => new URLSearchParams(await visit.page.evaluate(() => location.hash.slice(1)));

/**
 * The text of what has the focus, which must be something that can be seen.
 * @param {import("./visit.js").Visit} visit
 */
export async function focused(visit) {
  const text = await visit.page.evaluate(() => {
    const own = /** @type {HTMLElement} */ (document.activeElement);
    // biome-ignore lint/performance/useDomNodeTextContent: it has tabs between the cells of a row.
    return own !== document.body && own.checkVisibility() ? (own.ariaLabel ?? own.innerText) : null;
  });
  return text ?? assert.fail("the focus is lost");
}
